// Floats that a GPU's threads accumulate into at once.

#ifndef DSPK_PASSES_TRANSFORMS_SHADOW_H
#define DSPK_PASSES_TRANSFORMS_SHADOW_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// On the shadow of an argument: all blocks share it, and it starts as zeros.
inline constexpr StringLiteral kZeroedMark = "dspk.zeroed";

/// What `settle` makes of the element at `indices`, which holds `held`.
SmallVector<Value> readSettled(OpBuilder &builder, SettleOp settle,
                               ArrayRef<IndexExpr> indices, ValueRange held);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_SHADOW_H
