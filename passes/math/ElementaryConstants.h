// The numbers behind the elementary functions, which a script derives.

#ifndef DSPK_PASSES_MATH_ELEMENTARYCONSTANTS_H
#define DSPK_PASSES_MATH_ELEMENTARYCONSTANTS_H

#include <array>
#include <vector>

namespace dspk::compiler {

struct ElementaryConstants {
  static const ElementaryConstants &get(bool isDouble);

  /// Coefficients, highest power first. All but `exp` and `erfc` are in x².
  using Polynomial = std::vector<double>;
  /// (exp x - 1 - x) / x², for |x| <= ln 2 / 2.
  Polynomial exp;
  /// 2 (atanh x - x) / x³, for |x| <= (√2 - 1) / (√2 + 1).
  Polynomial log;
  /// 2 (atanh x - x - x³/3) / x⁵, likewise, but closer.
  Polynomial pow;
  /// (sin x - x) / x³, for |x| <= 0.9.
  Polynomial sin;
  /// (cos x - 1 + x²/2) / x⁴, likewise.
  Polynomial cos;
  /// (tanh x - x) / x³, for |x| <= 0.75.
  Polynomial tanh;
  /// (atan x - x) / x³, for |x| <= 0.5.
  Polynomial atan;
  /// (erf x - x) / x, for |x| <= 0.875.
  Polynomial erf;
  /// log(erfc(0.875 + x) / erfc 0.875) / x, from 0 until erf rounds to 1. It is
  /// only as close as erf needs.
  Polynomial erfc;
  double erfcAtSeriesEnd;

  // The rest are sums of parts, the largest first.
  using TwoParts = std::array<double, 2>;

  /// The first part times any exponent is exact.
  TwoParts ln2, log10Of2;
  std::array<double, 3> halfPi;
  /// The first part times 0 to 4 is exact.
  TwoParts quarterPi;
  TwoParts twoThirds, log2OfE, log10OfE;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATH_ELEMENTARYCONSTANTS_H
