// Regrouping the loads and stores of one block, once jam has put many there.

#ifndef DSPK_PASSES_TRANSFORMS_REGROUPACCESSES_H
#define DSPK_PASSES_TRANSFORMS_REGROUPACCESSES_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Has the same value on the stores of one round of one tile.
inline constexpr StringLiteral kTileMark = "of_tile";

/// Moves each load of a kernel's array up past the ops that it does not depend
/// on, so that a GPU thread has many in flight.
void batchLoads(Block &block);

/// Replaces each square of gathers or scatters, at consecutive places along an
/// array's rows, by whole rows and a transposition in registers.
void transposeSquares(Block &block);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_REGROUPACCESSES_H
