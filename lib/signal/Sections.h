// The host's arithmetic on second-order sections.

#ifndef DSPK_LIB_SIGNAL_SECTIONS_H
#define DSPK_LIB_SIGNAL_SECTIONS_H

#include "dspk/FilterDesign.h"

#include <string_view>

namespace dspk::signal::detail {

/// A section in the form of iir.mlir: coefficients of powers of z - 1. The
/// default passes its input on.
struct DeltaSection {
  double b0 = 1, b1 = 0, b2 = 0, a1 = 0, a2 = 0;
  /// Its output and state, over those of the section that the caller gave.
  double scale = 1;

  /// Takes a sample, updates the two values of `state`, and returns the output.
  double step(double x, double *state) const;
};

/// Checks the sections and converts them. Their gain is spread so that no
/// signal between two is far smaller or larger than the input: a design's first
/// section holds all of it, which can be below the range of F32.
std::vector<DeltaSection> toDeltaForm(std::string_view call,
                                      std::span<const Section> sections);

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

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_SECTIONS_H
