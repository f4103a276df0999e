// Who accumulates into which floats. The fewer share an element, the cheaper it
// is to give the same bits every run.

#ifndef DSPK_PASSES_TRANSFORMS_OWNERSHIP_H
#define DSPK_PASSES_TRANSFORMS_OWNERSHIP_H

#include "dialect/ir/Ops.h"
#include "passes/schedule/Schedule.h"

namespace dspk::compiler {

/// Each array of floats that is accumulated into, with the ops that do it.
llvm::MapVector<Value, SmallVector<AccumulateOp>>
findFloatAccumulations(Operation *root);

/// Fails if an array of floats has two folds. Its terms may be held back until
/// it is read, which would lose their order.
LogicalResult checkFloatAccumulations(KernelOp kernel);

/// Makes accumulations of floats loads and stores where only one point of a
/// schedule reaches each element, and marks those that are `owned`.
void claimElements(ParallelOp parallel, const Schedule &schedule);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_OWNERSHIP_H
