// Ratios of polynomials on a device, and the launches that run them.

#ifndef DSPK_LIB_SIGNAL_DIRECT_FORM_H
#define DSPK_LIB_SIGNAL_DIRECT_FORM_H

#include "dspk/Extension.h"
#include "lib/signal/Ratio.h"
#include "lib/signal/Recursion.h"

#include <memory>

namespace dspk::signal::detail {

/// One or more stages of one order, in series. Signals are [T, C]. States are
/// [stages, N, C] with double precision, complex if the output is. They are
/// SciPy's, followed by zeros.
class DirectForm {
public:
  DirectForm(Stream &stream, std::vector<Ratio> ratios);
  /// One that the thread may have used before.
  static std::shared_ptr<DirectForm> of(Stream &stream,
                                        std::vector<Ratio> ratios);

  /// The state for the output `y`: at rest, or from SciPy's.
  Array startingState(Stream &stream, const View &y,
                      const std::optional<View> &zi = {}) const;
  /// The state after the first sample of `x` for ever.
  Array steadyState(std::string_view call, Stream &stream, const View &x,
                    ElementType output);

  /// Filters `x` into `y`, and replaces `state` by the one that follows. Both
  /// may be reversed views.
  void run(Stream &stream, const View &x, const View &y, Array &state);
  /// Filters forward and then backward, each from steady state.
  void runBothWays(std::string_view call, Stream &stream, const View &x,
                   const View &y, Extension extension, int64_t padding);

private:
  void runStages(Stream &stream, const View &x, const View &y, Array &state);

  std::vector<Ratio> ratios;
  /// That of the coefficients: F64 or C128.
  ElementType number = ElementType::F64;
  /// None if the filter has only taps.
  std::vector<std::unique_ptr<Recursion>> stages;
  /// The state after ones, as a column. It is uploaded when first needed.
  Array steady;
};

/// The states of the ratios in series, one after the other, after ones.
Complexes steadyStates(std::string_view call, std::span<const Ratio> ratios);

/// A table on the stream's device, as C128 or as its real part in F64.
Array uploadNumbers(Stream &stream, const Complexes &values, ElementType type,
                    const Dims &shape);

/// Sets `to` to the product of `matrix` and `from`, or adds that. The last two
/// have dense rows, and may be complex where the matrix is real.
void mix(Stream &stream, const View &matrix, const View &from, const View &to,
         bool adds);

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_DIRECT_FORM_H
