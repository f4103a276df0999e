// Lets floating-point algorithms be written as formulas, which build ops.
//
// Vulkan promises neither a fused multiply-add, nor a correctly rounded
// division, nor arithmetic on subnormal numbers. Nothing here counts on those,
// but for a few short cuts on targets that are known to have them.

#ifndef DSPK_PASSES_MATH_FLOATBUILDER_H
#define DSPK_PASSES_MATH_FLOATBUILDER_H

#include "dialect/ir/Upstream.h"
#include "passes/schedule/Machine.h"

namespace dspk::compiler {

/// Builds arithmetic on f32, f64, or a vector of either.
class FloatBuilder {
public:
  /// Works before `op`, in the type of its result.
  FloatBuilder(Operation *op, const Machine &machine);

  /// A value, or a literal that becomes one beside another operand.
  template <typename Literal>
  struct Operand {
    Operand(Literal literal) : literal(literal) {}
    Operand(FloatBuilder *owner, Value value) : owner(owner), value(value) {}
    FloatBuilder *owner = nullptr;
    Value value;
    Literal literal{};
  };
  using Real = Operand<double>;
  /// A signed integer as wide as a Real.
  using Bits = Operand<int64_t>;
  using Flag = Operand<bool>;
  /// The exact sum of two numbers, which has about twice their precision.
  struct Pair {
    Real high, low;
  };
  /// mantissa * 2^exponent, with a mantissa from 1 to 2.
  struct Decomposed {
    Real mantissa;
    Bits exponent;
  };

  /// An op, with a result of the kind that `Result` is.
  template <typename OpT, typename Result, typename... Operands>
  Result make(const Operands &...operands) {
    SmallVector<Value, 3> values = {materialize(operands)...};
    return {this, OpT::create(builder, TypeRange(getType(Result({}))), values)};
  }
  template <typename T>
  T select(Flag condition, const T &then, std::type_identity_t<T> otherwise) {
    return make<arith::SelectOp, T>(condition, then, otherwise);
  }
  Flag compare(arith::CmpFPredicate predicate, Real lhs, Real rhs);
  Flag compare(arith::CmpIPredicate predicate, Bits lhs, Bits rhs);
  /// Runs `step`, which assigns to both variables, until it gives false in
  /// every lane. So further steps must do no harm to a lane that is done.
  void repeat(Real &real, Bits &bits, function_ref<Flag()> step);

  Bits min(Bits a, Bits b) { return make<arith::MinSIOp, Bits>(a, b); }
  Bits max(Bits a, Bits b) { return make<arith::MaxSIOp, Bits>(a, b); }
  Bits getBits(Real x) { return make<arith::BitcastOp, Bits>(x); }
  Real fromBits(Bits bits) { return make<arith::BitcastOp, Real>(bits); }
  /// The bits of |x|, which order as the numbers do, with NaN last.
  Bits getMagnitude(Real x);
  /// `x`, negated if the sign bit of `sign` is set.
  Real flipSign(Real x, Bits sign);
  /// For an integer that fits 32 bits.
  Real toReal(Bits integer);
  Real floor(Real x) { return make<math::FloorOp, Real>(x); }
  Real sqrt(Real x) { return make<math::SqrtOp, Real>(x); }
  /// Passes NaN on.
  Real clamp(Real x, double limit);
  /// a * b + c, rounded once or twice.
  Real mulAdd(Real a, Real b, Real c) {
    return make<math::FmaOp, Real>(a, b, c);
  }
  /// The polynomial with these coefficients, highest power first.
  Real evaluate(ArrayRef<double> coefficients, Real x);

  /// The integer nearest to x * factor, which must be below 2^(fractionBits-1),
  /// as a number and as an integer.
  std::pair<Real, Bits> roundProduct(Real x, Real factor);
  /// A magnitude as if exponents had no lower limit: for a subnormal number the
  /// exponent field is zero or negative, and the leading one implicit.
  Bits normalize(Bits magnitude);
  /// Zero comes out as a number far below the subnormal ones.
  Decomposed decompose(Bits magnitude);
  /// x * 2^exponent for a positive normal x. It may overflow or underflow.
  Real scale(Real x, Bits exponent);
  /// Cheaper, but the result must be normal too.
  Real scaleInRange(Real x, Bits exponent);

  /// Halves whose products are exact.
  Pair split(Real x);
  Pair addExactly(Real a, Real b);
  /// Cheaper, but `a` must be zero or the greater in magnitude.
  Pair addOrdered(Real a, Real b);
  Pair multiplyExactly(Real a, Real b);
  /// a b + c, where the two nearly cancel, with one rounding.
  Real mulAddClosely(Real a, Real b, Real c);
  Pair multiply(const Pair &a, const Pair &b);
  Pair divide(Real a, const Pair &b);

  /// Whether a multiply-add surely rounds once, and whether arithmetic surely
  /// keeps subnormal numbers. A CPU's thread may be set to flush them.
  const bool fuses, keepsSubnormals;
  const bool isDouble;
  const int64_t width, fractionBits, bias;

private:
  Type getType(const Real &) const { return realType; }
  Type getType(const Bits &) const { return withElement(width); }
  Type getType(const Flag &) const { return withElement(1); }
  Type withElement(int64_t bits) const;
  Value materialize(const Real &x);
  Value materialize(const Bits &x);
  Value materialize(const Flag &x);

  ImplicitLocOpBuilder builder;
  Type realType;
};

#define DSPK_OPERATOR(symbol, T, OpT)                                          \
  inline FloatBuilder::T operator symbol(FloatBuilder::T a,                    \
                                         FloatBuilder::T b) {                  \
    return (a.owner ? a : b).owner->make<arith::OpT, FloatBuilder::T>(a, b);   \
  }
#define DSPK_COMPARISON(symbol, T, predicate)                                  \
  inline FloatBuilder::Flag operator symbol(FloatBuilder::T a,                 \
                                            FloatBuilder::T b) {               \
    return (a.owner ? a : b).owner->compare(arith::predicate, a, b);           \
  }
DSPK_OPERATOR(+, Real, AddFOp)
DSPK_OPERATOR(-, Real, SubFOp)
DSPK_OPERATOR(*, Real, MulFOp)
DSPK_OPERATOR(/, Real, DivFOp)
DSPK_OPERATOR(+, Bits, AddIOp)
DSPK_OPERATOR(-, Bits, SubIOp)
DSPK_OPERATOR(&, Bits, AndIOp)
DSPK_OPERATOR(^, Bits, XOrIOp)
DSPK_OPERATOR(<<, Bits, ShLIOp)
DSPK_OPERATOR(>>, Bits, ShRSIOp)
DSPK_OPERATOR(&, Flag, AndIOp)
DSPK_OPERATOR(|, Flag, OrIOp)
DSPK_OPERATOR(^, Flag, XOrIOp)
DSPK_COMPARISON(<, Real, CmpFPredicate::OLT)
DSPK_COMPARISON(>, Real, CmpFPredicate::OGT)
DSPK_COMPARISON(<, Bits, CmpIPredicate::slt)
DSPK_COMPARISON(>, Bits, CmpIPredicate::sgt)
DSPK_COMPARISON(==, Bits, CmpIPredicate::eq)
DSPK_COMPARISON(!=, Bits, CmpIPredicate::ne)
#undef DSPK_COMPARISON
#undef DSPK_OPERATOR

inline FloatBuilder::Real operator-(FloatBuilder::Real x) {
  return x.owner->make<arith::NegFOp, FloatBuilder::Real>(x);
}

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATH_FLOATBUILDER_H
