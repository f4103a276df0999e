// The host's arithmetic on second-order sections.

#ifndef DSPK_LIB_SIGNAL_SECTIONS_H
#define DSPK_LIB_SIGNAL_SECTIONS_H

#include "dspk/FilterDesign.h"

#include <complex>
#include <optional>
#include <string_view>

namespace dspk::signal::detail {

/// A section in the form of iir.mlir: coefficients of powers of z - 1. The
/// default passes its input on.
struct DeltaSection {
  double b0 = 1, b1 = 0, b2 = 0, a1 = 0, a2 = 0;
  /// Its output and state, over those of the section that the caller gave.
  double scale = 1;

  /// The pole that lies farthest out.
  std::complex<double> outerPole() const;
  /// Whether it passes nothing of a constant.
  bool blocksLevel() const;

  /// Takes a sample, updates the two values of `state`, and returns the output.
  template <typename Real>
  Real step(Real x, Real *state) const {
    Real y = b0 * x + state[0];
    state[0] += b1 * x - a1 * y + state[1];
    state[1] += b2 * x - a2 * y;
    return y;
  }
};

/// Refuses the section `index` if a pole at `radius` makes it unstable.
void checkPole(std::string_view call, size_t index, double radius);

enum class Order {
  /// The one that rounds least.
  Best,
  /// The caller's, without which SciPy's states mean nothing.
  Given,
};

/// Checks the sections, converts them, and spreads their gain.
std::vector<DeltaSection> toDeltaForm(std::string_view call,
                                      std::span<const Section> sections,
                                      Order order);

/// Whether an input of 1 for ever leads to a state at all.
bool hasSteadyState(std::span<const DeltaSection> sections);
/// Throws unless it does.
void requireSteadyState(std::string_view call,
                        std::span<const DeltaSection> sections);
/// That state, for each section.
std::vector<std::array<double, 2>>
steadyState(std::span<const DeltaSection> sections);

/// `count` row-major matrices. The first takes the cascade's state through
/// `samples` zeros, and each other through `radix` times more.
std::vector<double> transitionPowers(std::span<const DeltaSection> sections,
                                     int64_t samples, int64_t radix,
                                     int64_t count);

/// As Recursion::findMemory.
std::optional<int64_t> findMemory(std::span<const DeltaSection> sections,
                                  int64_t limit);

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_SECTIONS_H
