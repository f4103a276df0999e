// Conversions between concrete number types, in `arith`.

#ifndef DSPK_PASSES_MATH_TYPECONVERSIONS_H
#define DSPK_PASSES_MATH_TYPECONVERSIONS_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// The signless integer type of the same width; any other type itself.
Type getSignless(Type type);

/// What memory holds in place of `type`, since it has no indices or booleans.
Type getStoredType(Type type, unsigned indexBits = 64);

/// What `dspk.cast` does to a signless `value` that stands for type `from`.
/// A number that no index of `indexBits` holds saturates, so that it stays out
/// of every array.
Value createCast(OpBuilder &builder, Location loc, Value value, Type from,
                 Type to, unsigned indexBits = 64);

/// The f32 that `op` converts to i32, if it ends what `createCast` makes of
/// that; else null. Some targets have one instruction for all of it.
Value matchSaturatingCast(Operation *op);

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATH_TYPECONVERSIONS_H
