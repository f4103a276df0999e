// Index expressions see through a `dspk.index`, unless it is opaque.

#ifndef DSPK_DIALECT_IR_OPAQUE_H
#define DSPK_DIALECT_IR_OPAQUE_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

inline constexpr StringLiteral kOpaqueMark = "dspk.opaque";

inline bool isOpaque(IndexOp op) { return op->hasAttr(kOpaqueMark); }

inline void makeOpaque(IndexOp op) {
  op->setDiscardableAttr(kOpaqueMark, UnitAttr::get(op.getContext()));
}

} // namespace dspk::compiler

#endif // DSPK_DIALECT_IR_OPAQUE_H
