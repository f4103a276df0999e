// The lanes of a gather whose places come from a coordinate, as in resampling
// and back-projection, mostly want neighbouring elements.

#ifndef DSPK_PASSES_TRANSFORMS_WINDOWS_H
#define DSPK_PASSES_TRANSFORMS_WINDOWS_H

#include "dialect/ir/Ops.h"
#include "passes/schedule/Machine.h"

namespace dspk::compiler {

/// Whether vectors of `width` from such an array can be picked from a window.
bool permutesVectors(const Machine &machine, ArrayType type, int64_t width);

/// Has such gathers test whether their elements all lie in two consecutive
/// vectors, and if so load those and permute them, which is several times
/// faster.
void pickFromWindows(KernelOp kernel, const Machine &machine);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_WINDOWS_H
