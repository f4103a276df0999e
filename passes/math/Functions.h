// Each function reduces its argument to a short interval, evaluates a
// polynomial there, and undoes the reduction. Special arguments run through the
// same arithmetic, and selects then overrule what came of it. They are told by
// their bits, since a device may compare a subnormal number as zero.

#ifndef DSPK_PASSES_MATH_FUNCTIONS_H
#define DSPK_PASSES_MATH_FUNCTIONS_H

#include "passes/math/ElementaryConstants.h"
#include "passes/math/FloatBuilder.h"

namespace dspk::compiler {

/// Builds the elementary functions. Each family is defined in its own file.
class Functions : public FloatBuilder {
public:
  using FloatBuilder::FloatBuilder;

  // Exponentials.cpp
  Real exp(Real x) {
    Real result = exp(x, std::nullopt);
    return keepsSubnormals ? result : passNan(x, result);
  }
  Real exp2(Real x);
  Real tanh(Real x);
  Real erf(Real x);

  // Logarithms.cpp
  Real log(Real x);
  Real log1p(Real x);
  Real log2(Real x) { return logInBase(x, {1, 0}, constants.log2OfE); }
  Real log10(Real x) {
    return logInBase(x, constants.log10Of2, constants.log10OfE);
  }
  Real pow(Real x, Real y);

  // Trigonometric.cpp
  Real sin(Real x) { return keepTiny(x, flipSign(sine(x, 0), getBits(x))); }
  Real cos(Real x) { return sine(x, 1); }
  Real atan2(Real y, Real x);

  // Algebraic.cpp
  Real rsqrt(Real x);
  Real hypot(Real x, Real y);
  Real fmod(Real x, Real y);

private:
  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr double kNan = std::numeric_limits<double>::quiet_NaN();
  /// Below this an odd function is linear, and log1p is too.
  static constexpr double kTiny = 0x1p-60;

  /// x = 2^exponent * (1 + fraction), with 1 + fraction from √½ to √2.
  struct Factors {
    Real exponent, fraction;
  };
  /// log(1 + f) = f - halfSquare + small.
  struct LogTerms {
    Real halfSquare, small;
  };

  Flag isNan(Real x) { return getMagnitude(x) > getBits(kInfinity); }
  Flag isTiny(Real x) { return getMagnitude(x) < getBits(kTiny); }
  Real passNan(Real x, Real result) { return select(isNan(x), x, result); }
  Real keepTiny(Real x, Real result) { return select(isTiny(x), x, result); }

  Real expNear0(Real head, Real tail);
  std::pair<Real, Bits> expUnscaled(Real x, std::optional<Real> low);
  Real expInRange(Real x);
  Real exp(Real x, std::optional<Real> low);

  Factors factor(Bits magnitude);
  LogTerms expandLog(Real f, Real correction);
  Real log(const Factors &x, Real correction);
  Real logInBase(Real x, const ElementaryConstants::TwoParts &logOf2,
                 const ElementaryConstants::TwoParts &logOfE);
  Real finishLog(Real x, Real result);
  Pair logPrecisely(const Factors &x);

  Real sine(Real x, int64_t quarterTurns);

  const ElementaryConstants &constants = ElementaryConstants::get(isDouble);
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATH_FUNCTIONS_H
