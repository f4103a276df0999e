// Each function reduces its argument to a short interval, evaluates a
// polynomial there, and undoes the reduction. Special arguments run through the
// same arithmetic, and selects then overrule what came of it. They are told by
// their bits, since a device may compare a subnormal number as zero.

#include "passes/math/Elementary.h"

#include "passes/Rewriting.h"
#include "passes/math/ElementaryConstants.h"
#include "passes/math/FloatBuilder.h"

#include <numbers>

namespace dspk::compiler {

static constexpr double kInfinity = std::numeric_limits<double>::infinity();
static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

/// Below this an odd function with a slope of 1 rounds to its argument, and
/// log1p does too.
static constexpr double kTiny = 0x1p-60;
/// The greatest arguments of sin and cos. Further out, the rounded quotient by
/// π/2 leaves too large a rest (f32), or three parts of π/2 too few bits (f64).
static constexpr double kMaxSingleAngle = 0x1p20, kMaxDoubleAngle = 0x1p45;
/// Where tanh's polynomial ends, and from where tanh rounds to 1.
static constexpr double kTanhSeriesEnd = 0.75, kTanhSaturation = 20;
/// An exponent that takes the power of any base but ±1 out of range.
static constexpr double kHugeExponent = 0x1p64;
/// Below 2 to this power, atan is linear and vanishes beside π/2.
static constexpr int64_t kLinearAtanExponent = -60;

namespace {
class Functions : public FloatBuilder {
public:
  using FloatBuilder::FloatBuilder;

  Real exp(Real x) { return passNan(x, exp(x, std::nullopt)); }
  Real log(Real x);
  Real log1p(Real x);
  Real pow(Real x, Real y);
  Real sin(Real x) { return keepTiny(x, flipSign(sine(x, 0), getBits(x))); }
  Real cos(Real x) { return sine(x, 1); }
  Real tanh(Real x);
  Real atan2(Real y, Real x);

private:
  /// x = 2^exponent * (1 + fraction), with 1 + fraction from √½ to √2.
  struct Factors {
    Real exponent, fraction;
  };

  Flag isNan(Real x) { return getMagnitude(x) > getBits(kInfinity); }
  Real passNan(Real x, Real result) { return select(isNan(x), x, result); }
  Real keepTiny(Real x, Real result) {
    return select(getMagnitude(x) < getBits(kTiny), x, result);
  }

  std::pair<Real, Bits> expUnscaled(Real x, std::optional<Real> low);
  Real exp(Real x, std::optional<Real> low);
  Factors factor(Bits magnitude);
  Real log(const Factors &x, Real correction);
  Real finishLog(Real x, Real result);
  Pair logPrecisely(const Factors &x);
  Real sine(Real x, int64_t quarterTurns);

  const ElementaryConstants &constants = ElementaryConstants::get(isDouble);
};

using Real = FloatBuilder::Real;
using Bits = FloatBuilder::Bits;
using Pair = FloatBuilder::Pair;
} // namespace

/// exp(x + low) as a number near 1 and a power of two, by x = n ln 2 + r.
std::pair<Real, Bits> Functions::expUnscaled(Real x, std::optional<Real> low) {
  auto [n, exponent] = roundProduct(x, std::numbers::log2e);
  Real head = mulAdd(n, -constants.ln2[0], x);
  Real tail = low ? mulAdd(n, -constants.ln2[1], *low) : n * -constants.ln2[1];
  Real r = head + tail;
  return {1 + (head + mulAdd(r * r, evaluate(constants.exp, r), tail)),
          exponent};
}

Real Functions::exp(Real x, std::optional<Real> low) {
  // Beyond this, every result is 0 or infinite.
  double limit = std::numbers::ln2 * static_cast<double>(bias + width);
  if (low)
    low = select(getMagnitude(x) < getBits(limit), *low, 0);
  auto [near1, exponent] = expUnscaled(clamp(x, limit), low);
  return scale(near1, exponent);
}

Functions::Factors Functions::factor(Bits magnitude) {
  Bits exponent =
      (magnitude - getBits(std::numbers::sqrt2 / 2)) >> fractionBits;
  return {toReal(exponent),
          fromBits(magnitude - (exponent << fractionBits)) - 1};
}

/// log(1 + f) = 2 atanh s with s = f / (2 + f), and 2s = f - (1 - s) f²/2. So
/// the exact f leads, and the error of the division reaches only small terms.
Real Functions::log(const Factors &x, Real correction) {
  auto [n, f] = x;
  Real s = f / (2 + f), z = s * s, halfSquare = 0.5 * f * f;
  Real small = mulAdd(s, mulAdd(z, evaluate(constants.log, z), halfSquare),
                      mulAdd(n, constants.ln2[1], correction));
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

/// sin(|x| + quarterTurns π/2), by |x| = n π/2 + r.
Real Functions::sine(Real x, int64_t quarterTurns) {
  Bits magnitude = getMagnitude(x);
  Real angle = fromBits(magnitude);
  auto [n, quadrant] = roundProduct(angle, 2 * std::numbers::inv_pi);
  // Near a multiple of π/2 most bits cancel, so the first steps are exact.
  Pair first = multiplyExactly(n, -constants.halfPi[0]);
  Pair second = multiplyExactly(n, -constants.halfPi[1]);
  Pair rest = addExactly((angle + first.high) + first.low, second.high);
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

/// Away from 0, tanh x = 1 - 2 / (exp 2x + 1).
Real Functions::tanh(Real x) {
  Real size = clamp(fromBits(getMagnitude(x)), kTanhSaturation);
  Real z = size * size;
  Real series = mulAdd(size * z, evaluate(constants.tanh, z), size);
  auto [near1, exponent] = expUnscaled(2 * size, std::nullopt);
  Real grown = fromBits(getBits(near1) + (exponent << fractionBits));
  Real far = 1 - divide(2, addOrdered(grown, 1)).high;
  Real result = select(size < kTanhSeriesEnd, series, far);
  return passNan(x, keepTiny(x, flipSign(result, getBits(x))));
}

/// The angle is k π/4 ± atan t, with |t| <= 1/2.
Real Functions::atan2(Real y, Real x) {
  Bits across = getMagnitude(x), up = getMagnitude(y);
  Flag isSteep = up > across;
  Bits least = select(isSteep, across, up), most = select(isSteep, up, across);
  Flag isOnAxis =
      (least == 0) | ((most == getBits(kInfinity)) & (least < most));

  // Their ratio is a / b * 2^(gap - kept), where neither a nor b is extreme.
  Bits top = normalize(least), bottom = normalize(most);
  auto getMantissa = [&](Bits bits) {
    return (bits & llvm::maxIntN(fractionBits + 1)) + getBits(1);
  };
  Bits gap = (top >> fractionBits) - (bottom >> fractionBits);
  Bits kept = make<arith::MaxSIOp, Bits>(gap, Bits(kLinearAtanExponent));
  Real a = select<Real>(isOnAxis, 0,
                        fromBits(getMantissa(top) + (kept << fractionBits)));
  Real b = fromBits(getMantissa(bottom));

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

static Real expandFunction(Operation *op, Functions &functions) {
  Real first(&functions, op->getOperands().front());
  Real last(&functions, op->getOperands().back());
  return TypeSwitch<Operation *, Real>(op)
      .Case([&](math::ExpOp) { return functions.exp(first); })
      .Case([&](math::LogOp) { return functions.log(first); })
      .Case([&](math::Log1pOp) { return functions.log1p(first); })
      .Case([&](math::PowFOp) { return functions.pow(first, last); })
      .Case([&](math::SinOp) { return functions.sin(first); })
      .Case([&](math::CosOp) { return functions.cos(first); })
      .Case([&](math::TanhOp) { return functions.tanh(first); })
      .Case([&](math::Atan2Op) { return functions.atan2(first, last); });
}

void expandElementaryFunctions(KernelOp kernel) {
  kernel.walk([](Operation *op) {
    if (!isa<math::ExpOp, math::LogOp, math::Log1pOp, math::PowFOp, math::SinOp,
             math::CosOp, math::TanhOp, math::Atan2Op>(op) ||
        !isa<Float32Type, Float64Type>(getElementTypeOrSelf(op->getResult(0))))
      return;
    Functions functions(op);
    replaceOp(op, expandFunction(op, functions).value);
  });
}

} // namespace dspk::compiler
