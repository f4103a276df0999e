#include "passes/math/FloatBuilder.h"

#include "passes/Rewriting.h"

namespace dspk::compiler {

using Real = FloatBuilder::Real;
using Bits = FloatBuilder::Bits;
using Flag = FloatBuilder::Flag;
using Pair = FloatBuilder::Pair;

FloatBuilder::FloatBuilder(Operation *op, const Machine &machine)
    : fuses(machine.hasFma && !machine.mayUnfuse),
      keepsSubnormals(machine.isGpu && !machine.mayUnfuse),
      isDouble(getElementTypeOrSelf(op->getResult(0)).isF64()),
      width(isDouble ? 64 : 32), fractionBits(isDouble ? 52 : 23),
      bias(isDouble ? 1023 : 127), builder(op->getLoc(), op),
      realType(op->getResult(0).getType()) {}

Type FloatBuilder::withElement(int64_t bits) const {
  return withWidth(IntegerType::get(realType.getContext(), bits),
                   getWidth(realType));
}

Value FloatBuilder::materialize(const Real &x) {
  return x.value
             ? x.value
             : createConstant(builder, builder.getLoc(), realType, x.literal);
}

Value FloatBuilder::materialize(const Bits &x) {
  return x.value
             ? x.value
             : createInteger(builder, builder.getLoc(), getType(x), x.literal);
}

Value FloatBuilder::materialize(const Flag &x) {
  return x.value
             ? x.value
             : createInteger(builder, builder.getLoc(), getType(x), x.literal);
}

Flag FloatBuilder::compare(arith::CmpFPredicate predicate, Real lhs, Real rhs) {
  Value left = materialize(lhs), right = materialize(rhs);
  return {this, arith::CmpFOp::create(builder, predicate, left, right)};
}

Flag FloatBuilder::compare(arith::CmpIPredicate predicate, Bits lhs, Bits rhs) {
  Value left = materialize(lhs), right = materialize(rhs);
  return {this, arith::CmpIOp::create(builder, predicate, left, right)};
}

void FloatBuilder::repeat(Real &real, Bits &bits, function_ref<Flag()> step) {
  auto assign = [&](ValueRange state) {
    real = {this, state[0]};
    bits = {this, state[1]};
  };
  // The test comes last, which is the form that every emitter wants.
  auto body = [&](OpBuilder &, Location, ValueRange state) {
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToEnd(state.front().getParentBlock());
    assign(state);
    Value goesOn = materialize(step());
    if (getWidth(realType) != 0)
      goesOn = vector::ReductionOp::create(builder, vector::CombiningKind::OR,
                                           goesOn);
    scf::ConditionOp::create(builder, goesOn, Values{real.value, bits.value});
  };
  Values initial = {materialize(real), materialize(bits)};
  assign(scf::WhileOp::create(
             builder, ValueRange(initial).getTypes(), initial, body,
             [](OpBuilder &after, Location loc, ValueRange state) {
               scf::YieldOp::create(after, loc, state);
             })
             .getResults());
}

Bits FloatBuilder::getMagnitude(Real x) {
  return getBits(x) & llvm::maxIntN(width);
}

Real FloatBuilder::flipSign(Real x, Bits sign) {
  return fromBits(getBits(x) ^ (sign & llvm::minIntN(width)));
}

Real FloatBuilder::toReal(Bits integer) {
  // Most CPUs convert vectors of 32-bit integers only.
  Value narrow = materialize(integer);
  if (isDouble)
    narrow = arith::TruncIOp::create(builder, withElement(32), narrow);
  return {this, arith::SIToFPOp::create(builder, realType, narrow)};
}

Real FloatBuilder::clamp(Real x, double limit) {
  Real below = select<Real>(x > limit, limit, x);
  return select<Real>(x < -limit, -limit, below);
}

Real FloatBuilder::evaluate(ArrayRef<double> coefficients, Real x) {
  Real sum = coefficients.front();
  for (double coefficient : coefficients.drop_front())
    sum = mulAdd(sum, x, coefficient);
  return sum;
}

std::pair<Real, Bits> FloatBuilder::roundProduct(Real x, Real factor) {
  // Beside this number, consecutive floats are consecutive integers.
  double shifter = std::ldexp(1.5, static_cast<int>(fractionBits));
  Real shifted = mulAdd(x, factor, shifter);
  return {shifted - shifter, getBits(shifted) - getBits(shifter)};
}

Bits FloatBuilder::normalize(Bits magnitude) {
  // As the fraction of a number from 1 to 2, the bits are out of harm's way.
  Real fraction = fromBits(magnitude ^ getBits(1)) - 1;
  Bits lowered = getBits(fraction) - ((bias - 1) << fractionBits);
  return select(magnitude < (int64_t{1} << fractionBits), lowered, magnitude);
}

FloatBuilder::Decomposed FloatBuilder::decompose(Bits magnitude) {
  Bits bits = normalize(magnitude);
  return {fromBits((bits & llvm::maxIntN(fractionBits + 1)) + getBits(1)),
          (bits >> fractionBits) - bias};
}

Real FloatBuilder::scale(Real x, Bits exponent) {
  Bits fraction = getBits(x) & llvm::maxIntN(fractionBits + 1);
  Bits field = (getBits(x) >> fractionBits) + exponent;
  Bits normal = fraction + (field << fractionBits);
  // The converse of `normalize`; adding 1 does the rounding.
  Bits visible = max(field, -fractionBits - 1);
  Real raised = fromBits(fraction + ((visible + (bias - 1)) << fractionBits));
  Bits finite = select(field > 0, normal, getBits(raised + 1) - getBits(1));
  return fromBits(select(field > 2 * bias, getBits(HUGE_VAL), finite));
}

Real FloatBuilder::scaleInRange(Real x, Bits exponent) {
  return fromBits(getBits(x) + (exponent << fractionBits));
}

Pair FloatBuilder::addExactly(Real a, Real b) {
  Real sum = a + b, ofB = sum - a;
  return {sum, (a - (sum - ofB)) + (b - ofB)};
}

Pair FloatBuilder::addOrdered(Real a, Real b) {
  Real sum = a + b;
  return {sum, b - (sum - a)};
}

Pair FloatBuilder::split(Real x) {
  Real high = fromBits(getBits(x) & -(int64_t{1} << (fractionBits / 2 + 1)));
  return {high, x - high};
}

Pair FloatBuilder::multiplyExactly(Real a, Real b) {
  if (fuses) {
    Real product = a * b;
    return {product, mulAdd(a, b, -product)};
  }
  Pair x = split(a), y = split(b);
  Real product = a * b, error = mulAdd(x.high, y.high, -product);
  error = mulAdd(x.low, y.high, mulAdd(x.high, y.low, error));
  return {product, mulAdd(x.low, y.low, error)};
}

Real FloatBuilder::mulAddClosely(Real a, Real b, Real c) {
  if (fuses)
    return mulAdd(a, b, c);
  auto [product, error] = multiplyExactly(a, b);
  return (c + product) + error;
}

Pair FloatBuilder::multiply(const Pair &a, const Pair &b) {
  auto [product, error] = multiplyExactly(a.high, b.high);
  return {product, mulAdd(a.high, b.low, mulAdd(a.low, b.high, error))};
}

Pair FloatBuilder::divide(Real a, const Pair &b) {
  Real inverse = 1 / b.high, guess = a * inverse;
  auto [product, error] = multiplyExactly(guess, b.high);
  Real rest = (a - product) - mulAdd(guess, b.low, error);
  return addOrdered(guess, rest * inverse);
}

} // namespace dspk::compiler
