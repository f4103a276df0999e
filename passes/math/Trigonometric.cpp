// The functions of angles.

#include "passes/math/Functions.h"

#include <numbers>

namespace dspk::compiler {

using Real = FloatBuilder::Real;

/// The greatest arguments of sin and cos. Further out, the rounded quotient by
/// π/2 leaves too large a rest (f32), or three parts of π/2 too few bits (f64).
static constexpr double kMaxSingleAngle = 0x1p20, kMaxDoubleAngle = 0x1p45;
/// Below 2 to this power, atan is linear and vanishes beside π/2.
static constexpr int64_t kLinearAtanExponent = -60;

/// sin(|x| + quarterTurns π/2), by |x| = n π/2 + r.
Real Functions::sine(Real x, int64_t quarterTurns) {
  Bits magnitude = getMagnitude(x);
  Real angle = fromBits(magnitude);
  auto [n, quadrant] = roundProduct(angle, 2 * std::numbers::inv_pi);
  // Near a multiple of π/2 most bits cancel, so the first steps are exact.
  Real first = mulAddClosely(n, -constants.halfPi[0], angle);
  Pair second = multiplyExactly(n, -constants.halfPi[1]);
  Pair rest = addExactly(first, second.high);
  auto [r, low] = addOrdered(
      rest.high, rest.low + mulAdd(n, -constants.halfPi[2], second.low));

  Real z = r * r;
  Pair parabola = addOrdered(1, -0.5 * z);
  Real sinR =
      r + mulAdd(r * z, evaluate(constants.sin, z), low * parabola.high);
  Real cosR = parabola.high + mulAdd(z * z, evaluate(constants.cos, z),
                                     mulAdd(-r, low, parabola.low));
  quadrant = quadrant + quarterTurns;
  Real result = flipSign(select((quadrant & 1) == 0, sinR, cosR),
                         quadrant << (width - 2));
  Bits limit = getBits(isDouble ? kMaxDoubleAngle : kMaxSingleAngle);
  return select<Real>(magnitude > limit, kNan, result);
}

/// The angle is k π/4 ± atan t, with |t| <= 1/2.
Real Functions::atan2(Real y, Real x) {
  Bits across = getMagnitude(x), up = getMagnitude(y);
  Flag isSteep = up > across;
  Bits least = select(isSteep, across, up), most = select(isSteep, up, across);
  Flag isOnAxis =
      (least == 0) | ((most == getBits(kInfinity)) & (least < most));

  // Their ratio is a / b * 2^(gap - kept), where neither a nor b is extreme.
  auto [mantissa, top] = decompose(least);
  auto [b, bottom] = decompose(most);
  Bits gap = top - bottom, kept = max(gap, kLinearAtanExponent);
  Real a = select<Real>(isOnAxis, 0, scaleInRange(mantissa, kept));

  // atan(a / b) = π/4 + atan((a - b) / (a + b)).
  Flag isDiagonal = 2 * a > b, isBehind = getBits(x) < 0;
  Real k = select<Real>(isDiagonal, 1, 0);
  k = select(isSteep, 2 - k, k);
  k = select(isBehind, 4 - k, k);
  Real rise = select(isDiagonal, a - b, a);
  auto [t, low] = divide(select(isSteep ^ isBehind, -rise, rise),
                         addOrdered(b, select(isDiagonal, a, 0)));

  Real z = t * t;
  Real tail = mulAdd(t * z, evaluate(constants.atan, z), mulAdd(-z, low, low));
  Pair head = addOrdered(k * constants.quarterPi[0], t);
  Real angle = head.high + (mulAdd(k, constants.quarterPi[1], head.low) + tail);
  angle = select(isOnAxis | (k > 0), angle, scale(angle, gap - kept));
  return select<Real>(isNan(x) | isNan(y), kNan, flipSign(angle, getBits(y)));
}

} // namespace dspk::compiler
