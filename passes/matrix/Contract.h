// Tiles a contraction for matrix units.

#ifndef DSPK_PASSES_MATRIX_CONTRACT_H
#define DSPK_PASSES_MATRIX_CONTRACT_H

#include "passes/Passes.h"

namespace dspk::compiler {

/// Replaces the kernel's `parallel` by blocks of one phase, which has its own
/// panels and barriers. The schedule must say `matrix`, and have been checked.
void tileContraction(ParallelOp parallel, const Recipe &recipe);

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATRIX_CONTRACT_H
