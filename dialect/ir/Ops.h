// The dspk dialect.

#ifndef DSPK_DIALECT_IR_OPS_H
#define DSPK_DIALECT_IR_OPS_H

#include "dialect/ir/Formulas.h"

#include "dialect/Dialect.h.inc"
#include "dialect/Enums.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/Types.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialect/Attrs.h.inc"
#define GET_OP_CLASSES
#include "dialect/Ops.h.inc"

namespace dspk::compiler {

inline ArrayType getArrayType(Value array) {
  return cast<ArrayType>(array.getType());
}

/// The shape of an array parameter or of scratch.
SmallVector<IndexExpr, 2> getShape(Value array);

/// The same, without looking through the ops that compute it.
SmallVector<IndexExpr, 2> getShapeAsWritten(Value array);

/// The source's name for a parameter, a size or a loop index; else empty.
StringRef getName(Value value);

/// The declaration of an argument of a kernel or function. Null for a size
/// that only shapes name.
ParameterAttr getParameter(BlockArgument argument);

/// Whether `value` is a size that only shapes name, and so never negative.
bool isShapeSize(Value value);

/// How many values `index` takes, if it is a loop's index.
std::optional<IndexExpr> getIterationCount(Value index);

/// Whether `op` belongs to `arith` or `math`, or is `hypot`, which they lack.
inline bool isArithmetic(Operation *op) {
  return isa<HypotOp>(op) ||
         isa_and_present<arith::ArithDialect, math::MathDialect>(
             op->getDialect());
}

/// Whether `fold` is `add`, `min` or `max`, which take each value alone.
bool isSimpleFold(StringRef fold);

/// The name of a number's type in the language: `real`, `u16`, `complex<f32>`.
std::string getScalarTypeName(Type type, bool complex = false);
/// The converse, for types that are not complex; null for any other name.
Type findScalarType(StringRef name, MLIRContext *context);

/// One of a generic type's options, once `real` is chosen.
Type withReal(Type option, Type real);

/// The ops that one `dspk.kernel` of the source became: one for each choice of
/// the generic types on which its ops depend.
using KernelInstances = SmallVector<KernelOp, 1>;
llvm::MapVector<StringRef, KernelInstances> getKernels(ModuleOp module);

/// The type of the keys of `number`.
Type getKeyType(Type number);

/// The lanes of a vector type; 0 for a scalar.
int64_t getWidth(Type type);
/// A vector of `scalar`, or `scalar` itself for a width of 0.
Type withWidth(Type scalar, int64_t width);

} // namespace dspk::compiler

#endif // DSPK_DIALECT_IR_OPS_H
