// The host's arithmetic on a filter that is a ratio of polynomials.

#ifndef DSPK_LIB_SIGNAL_RATIO_H
#define DSPK_LIB_SIGNAL_RATIO_H

#include <complex>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

namespace dspk::signal::detail {

using Complexes = std::vector<std::complex<double>>;

/// Its state is that of direct_form.mlir.
struct Ratio {
  /// Of one length, and with a[0] = 1.
  Complexes b, a;

  /// Checks and normalizes the coefficients.
  static Ratio of(std::string_view call, Complexes b, Complexes a);
  bool operator==(const Ratio &) const = default;

  int64_t order() const { return std::ssize(a) - 1; }
  bool isComplex() const;
  bool isRecursive() const;
  /// The same filter, with a state of `order` values or more.
  Ratio padded(int64_t order) const;

  /// What a constant is multiplied by, and the state after ones for ever. They
  /// throw if there is no such state.
  std::complex<double> levelGain(std::string_view call) const;
  Complexes steadyState(std::string_view call) const;

  /// Replaces the samples by their outputs, beginning with `state`.
  void filter(std::span<std::complex<double>> samples, Complexes state) const;

  /// As Recursion::findMemory.
  std::optional<int64_t> findMemory(int64_t limit) const;

  /// `count` row-major matrices. The first takes the state through `samples`
  /// zeros, and each other through `radix` times more. There are none if one
  /// would round more than the steps that it stands for.
  Complexes transitionPowers(int64_t samples, int64_t radix,
                             int64_t count) const;
};

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_RATIO_H
