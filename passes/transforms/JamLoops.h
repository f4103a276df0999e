// The loop transformations of the jam pass.

#ifndef DSPK_PASSES_TRANSFORMS_JAMLOOPS_H
#define DSPK_PASSES_TRANSFORMS_JAMLOOPS_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Unrolls `loop` as often as it asks. The iterations left over run in loops
/// unrolled by ever smaller divisors of that.
void unrollLoop(LoopOp loop);

/// Carries to the next iteration the loads, and the expressions of loads, that
/// it would repeat. Unrolling afterwards renames the window instead of moving
/// it.
void rollWindow(LoopOp loop);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_JAMLOOPS_H
