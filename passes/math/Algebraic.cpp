// Roots and the remainder. They work on mantissas, so nothing overflows or
// underflows on the way, and correct what a device's root or quotient gives.

#include "passes/math/Functions.h"

namespace dspk::compiler {

using Real = FloatBuilder::Real;

/// A side this many powers of two shorter than the other no longer counts.
static constexpr int64_t kNegligibleSideExponent = -30;
/// A step of a remainder takes this many bits fewer than a fraction has. With
/// more, a quotient that is a few ulps off could be wrong by a whole 1.
static constexpr int64_t kSpareQuotientBits = 5;

/// With a guess y and e = 1 - m y², 1 / √m = y (1 + e/2 + 3e²/8 + ...).
Real Functions::rsqrt(Real x) {
  auto [mantissa, exponent] = decompose(getMagnitude(x));
  Real m = scaleInRange(mantissa, exponent & 1);
  // Half of the bits have an exact square.
  Real y = split(1 / sqrt(m)).high;
  auto [product, error] = multiplyExactly(m, y * y);
  Real e = (1 - product) - error;
  Real result = scaleInRange(mulAdd(y * e, mulAdd(e, 0.375, 0.5), y),
                             0 - (exponent >> 1));

  result = select<Real>(getBits(x) == getBits(kInfinity), 0, result);
  result = select<Real>((getBits(x) < 0) | isNan(x), kNan, result);
  return select(getMagnitude(x) == 0, flipSign(kInfinity, getBits(x)), result);
}

Real Functions::hypot(Real x, Real y) {
  Bits first = getMagnitude(x), second = getMagnitude(y);
  Bits most = max(first, second), least = min(first, second);
  auto [a, exponent] = decompose(most);
  auto [mantissa, lesser] = decompose(least);
  Real b =
      scaleInRange(mantissa, max(lesser - exponent, kNegligibleSideExponent));

  // One step of Newton's method, on the exact difference of the squares.
  Pair aa = multiplyExactly(a, a), bb = multiplyExactly(b, b);
  Pair sum = addOrdered(aa.high, bb.high);
  Real guess = sqrt(sum.high);
  Pair square = multiplyExactly(guess, guess);
  Real rest =
      (sum.high - square.high) + ((sum.low + bb.low) + (aa.low - square.low));
  Real result = scale(guess + rest / (2 * guess), exponent);

  Bits infinity = getBits(kInfinity);
  // A driver may take `most` for a maximum of floats, which drops NaN.
  result = select<Real>(isNan(x) | isNan(y), kNan, result);
  return select<Real>((first == infinity) | (second == infinity), kInfinity,
                      result);
}

/// Long division of the mantissas, many bits a step. Each rest is a multiple of
/// their last place and less than the divisor, so it is exact. The gap between
/// the exponents counts the steps: at most 16 in f32, and 45 in f64.
Real Functions::fmod(Real x, Real y) {
  Bits top = getMagnitude(x), bottom = getMagnitude(y);
  Flag isUndefined = (top > getBits(kInfinity) - 1) | (bottom == 0) | isNan(y);
  Decomposed dividend = decompose(top), divisor = decompose(bottom);
  Real m = divisor.mantissa, inverse = 1 / m, rest = dividend.mantissa;
  Bits gap = select<Bits>(isUndefined, 0,
                          max(dividend.exponent - divisor.exponent, 0));
  repeat(rest, gap, [&] {
    Bits step = min(gap, fractionBits - kSpareQuotientBits);
    Real raised = rest * scaleInRange(1, step);
    auto [product, error] =
        multiplyExactly(roundProduct(raised, inverse).first, m);
    rest = (raised - product) - error;
    gap = gap - step;
    return gap > 0;
  });

  // The quotients were rounded to the nearest, not down.
  rest = select(rest < 0, rest + m, rest);
  Real size = select<Real>(rest > 0, scale(rest, divisor.exponent), 0);
  return select<Real>(isUndefined, kNan,
                      select(top < bottom, x, flipSign(size, getBits(x))));
}

} // namespace dspk::compiler
