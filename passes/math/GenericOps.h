// The ops on numbers of any type, in `arith`.

#ifndef DSPK_PASSES_MATH_GENERICOPS_H
#define DSPK_PASSES_MATH_GENERICOPS_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Replaces `cast`, `key`, `limit`, `compare` and `combine` in a kernel whose
/// types are chosen. Only these tell unsigned numbers from signed, so every
/// value becomes signless.
void lowerGenericOps(KernelOp kernel, unsigned indexBits);

/// What `dspk.compare` does to signless values.
Value createComparison(OpBuilder &builder, Location loc, Order order, Value lhs,
                       Value rhs, bool isUnsigned = false);

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATH_GENERICOPS_H
