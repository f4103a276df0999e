// exp, and the functions that are made of it.

#include "passes/math/Functions.h"

#include <numbers>

namespace dspk::compiler {

using Real = FloatBuilder::Real;
using Bits = FloatBuilder::Bits;

/// Where tanh's polynomial ends, and from where tanh rounds to 1.
static constexpr double kTanhSeriesEnd = 0.75, kTanhSaturation = 20;
/// Where erf's first polynomial ends, and from where erf rounds to 1.
static constexpr double kErfSeriesEnd = 0.875, kSingleErfSaturation = 4,
                        kDoubleErfSaturation = 6;

/// exp(head + tail), where the sum is at most ln 2 / 2 and `tail` is small.
Real Functions::expNear0(Real head, Real tail) {
  Real r = head + tail;
  return 1 + (head + mulAdd(r * r, evaluate(constants.exp, r), tail));
}

/// exp(x + low) as a number near 1 and a power of two, by x = n ln 2 + r.
std::pair<Real, Bits> Functions::expUnscaled(Real x, std::optional<Real> low) {
  auto [n, exponent] = roundProduct(x, std::numbers::log2e);
  Real head = mulAdd(n, -constants.ln2[0], x);
  Real tail = low ? mulAdd(n, -constants.ln2[1], *low) : n * -constants.ln2[1];
  return {expNear0(head, tail), exponent};
}

/// Cheaper than `exp`, but the result must be a normal number.
Real Functions::expInRange(Real x) {
  auto [near1, exponent] = expUnscaled(x, std::nullopt);
  return scaleInRange(near1, exponent);
}

Real Functions::exp(Real x, std::optional<Real> low) {
  // Beyond this, every result is 0 or infinite.
  double limit = std::numbers::ln2 * static_cast<double>(bias + width);
  if (low)
    low = select(getMagnitude(x) < getBits(limit), *low, 0);
  auto [near1, exponent] = expUnscaled(clamp(x, limit), low);
  if (!keepsSubnormals)
    return scale(near1, exponent);
  // Only the second product rounds, and NaN passes through both.
  Bits half = exponent >> 1;
  auto power = [&](Bits n) { return fromBits((n + bias) << fractionBits); };
  return near1 * power(half) * power(exponent - half);
}

Real Functions::exp2(Real x) {
  Real bounded = clamp(x, static_cast<double>(bias + width));
  auto [n, exponent] = roundProduct(bounded, 1);
  Real r = bounded - n;
  auto [head, error] = multiplyExactly(r, constants.ln2[0]);
  Real near1 = expNear0(head, mulAdd(r, constants.ln2[1], error));
  return passNan(x, scale(near1, exponent));
}

/// Away from 0, tanh x = 1 - 2 / (exp 2x + 1).
Real Functions::tanh(Real x) {
  Real size = clamp(fromBits(getMagnitude(x)), kTanhSaturation);
  Real z = size * size;
  Real series = mulAdd(size * z, evaluate(constants.tanh, z), size);
  Real far = 1 - divide(2, addOrdered(expInRange(2 * size), 1)).high;
  Real result = select(size < kTanhSeriesEnd, series, far);
  return passNan(x, keepTiny(x, flipSign(result, getBits(x))));
}

/// From the end a of the series on, erf(a + u) = 1 - erfc a * exp(u P(u)).
Real Functions::erf(Real x) {
  Bits magnitude = getMagnitude(x);
  Real size = clamp(fromBits(magnitude),
                    isDouble ? kDoubleErfSaturation : kSingleErfSaturation);
  Real series = mulAdd(size, evaluate(constants.erf, size * size), size);
  Real u = size - kErfSeriesEnd;
  Real decay = expInRange(u * evaluate(constants.erfc, u));
  Real far = mulAdd(decay, -constants.erfcAtSeriesEnd, 1);
  Real result = select(size < kErfSeriesEnd, series, far);

  // The slope at 0 is not 1, and the product may be subnormal.
  auto [mantissa, exponent] = decompose(magnitude);
  Real linear =
      scale(mulAdd(mantissa, constants.erf.back(), mantissa), exponent);
  return passNan(x, flipSign(select(isTiny(x), linear, result), getBits(x)));
}

} // namespace dspk::compiler
