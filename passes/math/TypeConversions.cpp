#include "passes/math/TypeConversions.h"

#include "passes/Rewriting.h"

namespace dspk::compiler {

using namespace arith;

Type getSignless(Type type) {
  auto integer = dyn_cast<IntegerType>(type);
  return integer ? IntegerType::get(type.getContext(), integer.getWidth())
                 : type;
}

Type getStoredType(Type type, unsigned indexBits) {
  if (type.isIndex() || type.isInteger(1))
    return IntegerType::get(type.getContext(), type.isIndex() ? indexBits : 32);
  return type;
}

static bool isUnsigned(Type type) {
  return type.isUnsignedInteger() || type.isInteger(1);
}

static Value resizeInteger(OpBuilder &builder, Location loc, Value value,
                           Type from, Type to) {
  unsigned have = from.getIntOrFloatBitWidth(),
           want = to.getIntOrFloatBitWidth();
  Type type = getSignless(to);
  if (want == have)
    return value;
  if (want < have)
    return TruncIOp::create(builder, loc, type, value);
  if (isUnsigned(from))
    return ExtUIOp::create(builder, loc, type, value);
  return ExtSIOp::create(builder, loc, type, value);
}

/// Conversions of floats outside the integer's range are undefined on most
/// targets, so those never reach one.
static Value floatToInteger(OpBuilder &builder, Location loc, Value value,
                            Type to) {
  unsigned bits = to.getIntOrFloatBitWidth();
  bool isSigned = !isUnsigned(to);
  Type type = getSignless(to);
  auto real = [&](double v) {
    return createConstant(builder, loc, value.getType(), v);
  };
  auto compare = [&](CmpFPredicate predicate, Value rhs) {
    return CmpFOp::create(builder, loc, predicate, value, rhs);
  };
  double past = std::ldexp(1.0, static_cast<int>(bits - isSigned));
  Value lowest = real(isSigned ? -past : 0);
  Value tooLarge = compare(CmpFPredicate::OGE, real(past));
  Value safe = SelectOp::create(
      builder, loc, compare(CmpFPredicate::OLT, lowest), lowest, value);
  safe = SelectOp::create(builder, loc, compare(CmpFPredicate::UGE, real(past)),
                          real(0), safe);
  Value integer = isSigned ? Value(FPToSIOp::create(builder, loc, type, safe))
                           : Value(FPToUIOp::create(builder, loc, type, safe));
  Value largest =
      createInteger(builder, loc, type, isSigned ? llvm::maxIntN(bits) : -1);
  return SelectOp::create(builder, loc, tooLarge, largest, integer);
}

Value matchSaturatingCast(Operation *op) {
  auto last = dyn_cast<SelectOp>(op);
  if (!last || !getElementTypeOrSelf(last.getType()).isInteger(32))
    return {};
  auto cast = last.getFalseValue().getDefiningOp<FPToSIOp>();
  auto zeroed = cast ? cast.getIn().getDefiningOp<SelectOp>() : SelectOp();
  auto raised =
      zeroed ? zeroed.getFalseValue().getDefiningOp<SelectOp>() : SelectOp();
  if (!raised || !getElementTypeOrSelf(raised.getType()).isF32())
    return {};
  Value value = raised.getFalseValue();
  auto equals = [](Value constant, double number) {
    APFloat found(0.0F);
    return matchPattern(constant, m_ConstantFloat(&found)) &&
           found.isExactlyValue(number);
  };
  auto tests = [&](SelectOp select, CmpFPredicate predicate, double bound) {
    auto test = select.getCondition().getDefiningOp<CmpFOp>();
    return test && test.getPredicate() == predicate && test.getLhs() == value &&
           equals(test.getRhs(), bound);
  };
  APInt largest;
  bool saturates = tests(raised, CmpFPredicate::OLT, -0x1p31) &&
                   equals(raised.getTrueValue(), -0x1p31) &&
                   tests(zeroed, CmpFPredicate::UGE, 0x1p31) &&
                   equals(zeroed.getTrueValue(), 0) &&
                   tests(last, CmpFPredicate::OGE, 0x1p31) &&
                   matchPattern(last.getTrueValue(), m_ConstantInt(&largest)) &&
                   largest.isMaxSignedValue();
  return saturates ? value : Value();
}

static Value toIndex(OpBuilder &builder, Location loc, Value value, Type from,
                     unsigned indexBits) {
  Type carrier = builder.getIntegerType(indexBits);
  if (isa<IntegerType>(from) &&
      from.getIntOrFloatBitWidth() + isUnsigned(from) > indexBits) {
    auto limit = [&](int64_t v) {
      return createInteger(builder, loc, value.getType(), v);
    };
    if (isUnsigned(from)) {
      value =
          MinUIOp::create(builder, loc, value, limit(llvm::maxIntN(indexBits)));
    } else {
      value =
          MinSIOp::create(builder, loc, value, limit(llvm::maxIntN(indexBits)));
      value =
          MaxSIOp::create(builder, loc, value, limit(llvm::minIntN(indexBits)));
    }
  }
  return IndexCastOp::create(builder, loc, builder.getIndexType(),
                             createCast(builder, loc, value, from, carrier));
}

Value createCast(OpBuilder &builder, Location loc, Value value, Type from,
                 Type to, unsigned indexBits) {
  if (from == to)
    return value;
  if (to.isIndex())
    return toIndex(builder, loc, value, from, indexBits);
  if (from.isIndex()) {
    from = builder.getIntegerType(indexBits);
    return createCast(builder, loc,
                      IndexCastOp::create(builder, loc, from, value), from, to);
  }
  if (!isa<FloatType>(to))
    return isa<FloatType>(from) ? floatToInteger(builder, loc, value, to)
                                : resizeInteger(builder, loc, value, from, to);
  if (!isa<FloatType>(from))
    return isUnsigned(from) ? Value(UIToFPOp::create(builder, loc, to, value))
                            : Value(SIToFPOp::create(builder, loc, to, value));
  if (to.getIntOrFloatBitWidth() > from.getIntOrFloatBitWidth())
    return ExtFOp::create(builder, loc, to, value);
  return TruncFOp::create(builder, loc, to, value);
}

} // namespace dspk::compiler
