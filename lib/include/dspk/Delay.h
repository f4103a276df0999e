// Delaying each channel by its own fraction of a sample.
//
// Signals are as in Signal.h. `y` is of real or complex floats, and `x` of
// that type too, or I16 or U16. A returned array has the type of `x`, or is F32
// for integers.

#ifndef DSPK_DELAY_H
#define DSPK_DELAY_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::signal {

/// The samples on either side that an output is interpolated from. Its error
/// is about 2e-5 of the amplitude, up to 1 - 3.2 / reach of the Nyquist
/// frequency. The cost grows with the reach.
inline constexpr int64_t kDefaultDelayReach = 32;

/// y[t] = x(t - delay), by a windowed sinc whose taps are on a device. Unlike a
/// phase shift of the whole spectrum it has an end, so that parts of a signal
/// give the same outputs as the whole.
class FractionalDelay {
public:
  /// `delays` are in samples, one for each channel; the cost grows with their
  /// range. `type` is that of the outputs. Work is queued on `stream`.
  FractionalDelay(Stream stream, std::span<const double> delays,
                  ElementType type, int64_t reach = kDefaultDelayReach);

  /// Output t depends on the inputs from t - before() to t + after().
  int64_t before() const { return earlier; }
  int64_t after() const { return later; }

  /// Computes as many outputs as `y` has samples, from number `first` on. `x`
  /// is zero beyond its ends.
  void apply(const View &x, const View &y, size_t axis = 0, int64_t first = 0);

private:
  Stream stream;
  ElementType type;
  int64_t earlier = 0;
  int64_t later = 0;
  /// The taps as [K, C], and as [C, K]. Complex channels count twice.
  Array timeMajor;
  Array channelMajor;
};

struct DelayOptions {
  size_t axis = 0;
  int64_t reach = kDefaultDelayReach;
};

void fractionalDelay(Stream &stream, const View &x,
                     std::span<const double> delays, const View &y,
                     const DelayOptions &options = {});
[[nodiscard]] Array fractionalDelay(Stream &stream, const View &x,
                                    std::span<const double> delays,
                                    const DelayOptions &options = {});

} // namespace dspk::signal

#endif // DSPK_DELAY_H
