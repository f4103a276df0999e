// Double-buffered staging.

#ifndef DSPK_PASSES_TRANSFORMS_PREFETCH_H
#define DSPK_PASSES_TRANSFORMS_PREFETCH_H

#include "dialect/ir/Ops.h"
#include "passes/schedule/Machine.h"

namespace dspk::compiler {

/// Hides the wait for memory of those `fills` of panels that stand in a loop of
/// chunks.
void prefetchPanels(KernelOp kernel, ArrayRef<ParallelOp> fills,
                    const Machine &machine);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_PREFETCH_H
