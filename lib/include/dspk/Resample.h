// Changing the sampling rate by a ratio of whole numbers.
//
// Signals are as in Signal.h. `y` is of real or complex floats, and `x` of
// that type too, or I16 or U16. A returned array has the type of `x`, or is F32
// for integers.

#ifndef DSPK_RESAMPLE_H
#define DSPK_RESAMPLE_H

#include "dspk/Buffer.h"
#include "dspk/Extension.h"
#include "dspk/FilterDesign.h"
#include "dspk/Range.h"
#include "dspk/Stream.h"

#include <complex>
#include <memory>
#include <optional>

namespace dspk::signal {
namespace detail {
class Phases;
} // namespace detail

/// Puts `up` - 1 zeros after each sample, filters, and keeps every `down`th:
///
///   y[m] = sum over n of taps[m * down + delay - n * up] * x[n]
struct Polyphase {
  int64_t up = 1;
  int64_t down = 1;
  std::vector<double> taps = {1};
  int64_t delay = 0;
  /// For a complex filter, whose outputs are complex: one for each of `taps`.
  std::vector<double> imaginaryTaps;

  /// The filter of scipy.signal.resample_poly: the ratio in lowest terms, and a
  /// centred low-pass of gain `up`.
  static Polyphase design(int64_t up, int64_t down,
                          const Window &window = {WindowType::Kaiser, 5});
  /// The same, from your own low-pass of gain 1.
  static Polyphase centered(int64_t up, int64_t down, std::vector<double> taps,
                            std::vector<double> imaginaryTaps = {});

  /// The outputs that span `samples` inputs: samples * up / down, rounded up.
  int64_t outputLength(int64_t samples) const;

  /// The inputs that `outputs` depend on. They may lie beyond the signal.
  Range inputsFor(Range outputs) const;
};

/// A level of each channel. Complex samples have only a mean.
enum class Background { None, Mean, Median, Minimum, Maximum };

struct ResampleOptions {
  size_t axis = 0;
  /// What lies beyond the ends of `x`.
  Extension extension = Extension::Zero;
  /// For a part of a longer signal: the index in it of x's first sample, and
  /// the index in its result of y's first.
  int64_t firstInput = 0;
  int64_t firstOutput = 0;
  /// What takes the place of the zeros of Extension::Zero.
  std::complex<double> fill = 0;
  /// It is taken off `x` before that is extended, and added to `y`.
  Background background = Background::None;
};

/// A polyphase filter whose taps are on a device, for use on many signals or
/// parts of one.
class Resampler {
public:
  /// `type` is that of the outputs. Work is queued on `stream`. One that
  /// `isForOneUse` uploads its larger tables only if apply() needs them.
  Resampler(Stream stream, Polyphase filter, ElementType type,
            bool isForOneUse = false);

  const Polyphase &filter() const { return polyphase; }

  /// Computes as many outputs as `y` has samples.
  void apply(const View &x, const View &y, const ResampleOptions &options = {});

private:
  /// On [T, C] matrices, without a background.
  void filterChannels(const View &x, const View &y,
                      const ResampleOptions &options);

  Stream stream;
  Polyphase polyphase;
  ElementType type;
  /// The real parts of the taps, and any imaginary ones.
  std::vector<std::shared_ptr<detail::Phases>> parts;
};

/// Computes as many outputs as `y` has samples, or returns
/// `filter.outputLength()` of them: scipy.signal.resample_poly.
void resample(Stream &stream, const View &x, const Polyphase &filter,
              const View &y, const ResampleOptions &options = {});
[[nodiscard]] Array resample(Stream &stream, const View &x,
                             const Polyphase &filter,
                             const ResampleOptions &options = {});

enum class DecimationFilter {
  /// Chebyshev type I, by default of order 8.
  Iir,
  /// With a Hamming window, by default of order 20 times the factor.
  Fir,
};

struct DecimateOptions {
  size_t axis = 0;
  DecimationFilter filter = DecimationFilter::Iir;
  std::optional<int> order;
  bool zeroPhase = true;
};

/// Keeps every `factor`th sample after a low-pass filter, from the first:
/// scipy.signal.decimate.
void decimate(Stream &stream, const View &x, int64_t factor, const View &y,
              const DecimateOptions &options = {});
[[nodiscard]] Array decimate(Stream &stream, const View &x, int64_t factor,
                             const DecimateOptions &options = {});

} // namespace dspk::signal

#endif // DSPK_RESAMPLE_H
