// The logarithms, and pow, which is mostly a precise one.

#include "passes/math/Functions.h"

#include <numbers>

namespace dspk::compiler {

using Real = FloatBuilder::Real;
using Pair = FloatBuilder::Pair;

/// An exponent that takes the power of any base but ±1 out of range.
static constexpr double kHugeExponent = 0x1p64;

Functions::Factors Functions::factor(Bits magnitude) {
  Bits exponent =
      (magnitude - getBits(std::numbers::sqrt2 / 2)) >> fractionBits;
  return {toReal(exponent),
          fromBits(magnitude - (exponent << fractionBits)) - 1};
}

/// log(1 + f) = 2 atanh s with s = f / (2 + f), and 2s = f - (1 - s) f²/2. So
/// the exact f leads, and the error of the division reaches only small terms.
Functions::LogTerms Functions::expandLog(Real f, Real correction) {
  Real s = f / (2 + f), z = s * s, halfSquare = 0.5 * f * f;
  return {
      halfSquare,
      mulAdd(s, mulAdd(z, evaluate(constants.log, z), halfSquare), correction)};
}

Real Functions::log(const Factors &x, Real correction) {
  auto [n, f] = x;
  auto [halfSquare, small] =
      expandLog(f, mulAdd(n, constants.ln2[1], correction));
  return mulAdd(n, constants.ln2[0], f - (halfSquare - small));
}

/// Overrules `result` unless `x` is positive and finite.
Real Functions::finishLog(Real x, Real result) {
  result = select(getBits(x) < getBits(kInfinity), result, x);
  result = select<Real>(getBits(x) < 0, kNan, result);
  return select<Real>(getMagnitude(x) == 0, -kInfinity, result);
}

Real Functions::log(Real x) {
  return finishLog(x, log(factor(normalize(getBits(x))), 0));
}

/// Only the last sum rounds by much, so a whole result comes out exactly.
Real Functions::logInBase(Real x, const ElementaryConstants::TwoParts &logOf2,
                          const ElementaryConstants::TwoParts &logOfE) {
  auto [n, f] = factor(normalize(getBits(x)));
  auto [halfSquare, small] = expandLog(f, 0);
  Pair head = addOrdered(f, -halfSquare);
  Pair rest = multiply({head.high, head.low + small}, {logOfE[0], logOfE[1]});
  Pair sum = addOrdered(n * logOf2[0], rest.high);
  return finishLog(x, sum.high + (sum.low + mulAdd(n, logOf2[1], rest.low)));
}

Real Functions::log1p(Real x) {
  Real sum = 1 + x;
  Factors factors = factor(getBits(sum));
  // With no exponent, x itself is the fraction. Otherwise what the sum lost
  // counts to first order; the clamp keeps the divisor in Vulkan's range.
  Flag isNear0 = getBits(factors.exponent) == 0;
  factors.fraction = select(isNear0, x, factors.fraction);
  Real lost = (x - (sum - 1)) / clamp(sum, 1 / kTiny);
  Real result = log(factors, select<Real>(isNear0, 0, lost));
  return keepTiny(x, finishLog(sum, result));
}

/// log(1 + f) = s (2 + s² (2/3 + s² P(s²))), with all but P in pairs.
Pair Functions::logPrecisely(const Factors &x) {
  auto add = [&](Real high, Real low, const Pair &smaller) -> Pair {
    Pair sum = addOrdered(high, smaller.high);
    return {sum.high, sum.low + (low + smaller.low)};
  };
  auto [n, f] = x;
  Pair s = divide(f, addOrdered(2, f)), z = multiply(s, s);
  Pair sum = addOrdered(
      constants.twoThirds[0],
      mulAdd(z.high, evaluate(constants.pow, z.high), constants.twoThirds[1]));
  sum = multiply(s, add(2, 0, multiply(z, sum)));
  sum = add(n * constants.ln2[0], n * constants.ln2[1], sum);
  return addOrdered(sum.high, sum.low);
}

Real Functions::pow(Real x, Real y) {
  Bits base = getMagnitude(x), power = getMagnitude(y);
  Pair logarithm = logPrecisely(factor(normalize(base)));
  Real bounded = clamp(y, kHugeExponent);
  auto [product, error] = multiplyExactly(bounded, logarithm.high);
  Real result = exp(product, mulAdd(bounded, logarithm.low, error));

  Flag isZero = base == 0, isInfinite = base == getBits(kInfinity);
  Real extreme = select<Real>(isInfinite ^ (getBits(y) < 0), kInfinity, 0);
  result = select(isZero | isInfinite, extreme, result);

  Real size = fromBits(power);
  Flag isWhole = getBits(floor(size)) == power;
  Flag isOdd = isWhole & (getBits(2 * floor(0.5 * size)) != power);
  result = flipSign(result, select(isOdd, getBits(x), 0));
  Flag isComplex = (getBits(x) < 0) & ((isWhole | isZero | isInfinite) ^ true);
  result = select<Real>(isComplex | isNan(x) | isNan(y), kNan, result);
  return select<Real>((power == 0) | (getBits(x) == getBits(1)), 1, result);
}

} // namespace dspk::compiler
