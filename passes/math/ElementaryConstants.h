// The numbers behind the elementary functions, which a script derives.

#ifndef DSPK_PASSES_MATH_ELEMENTARYCONSTANTS_H
#define DSPK_PASSES_MATH_ELEMENTARYCONSTANTS_H

#include <array>
#include <vector>

namespace dspk::compiler {

struct ElementaryConstants {
  static const ElementaryConstants &get(bool isDouble);

  /// Coefficients, highest power first. All but `exp` are in x².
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

  // The rest are sums of parts, the largest first.

  /// The first part times any exponent is exact.
  std::array<double, 2> ln2;
  std::array<double, 3> halfPi;
  /// The first part times 0 to 4 is exact.
  std::array<double, 2> quarterPi;
  std::array<double, 2> twoThirds;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATH_ELEMENTARYCONSTANTS_H
