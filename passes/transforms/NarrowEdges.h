// The ends of rows, for a CPU's vectors of narrow numbers.

#ifndef DSPK_PASSES_TRANSFORMS_NARROWEDGES_H
#define DSPK_PASSES_TRANSFORMS_NARROWEDGES_H

#include "dialect/ir/Ops.h"
#include "passes/schedule/Machine.h"

namespace dspk::compiler {

/// Rewrites the clamped and guarded accesses of vectors with more lanes than
/// one of f32 into a few whole moves.
void splitNarrowEdges(KernelOp kernel, const Machine &machine);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_NARROWEDGES_H
