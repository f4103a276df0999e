// Statistics of every whole window of a signal.
//
// Signals are as in Signal.h. `y` is F32 or F64, and `x` of that type too, or
// I16 or U16. A returned array is F32 unless `x` is F64.

#ifndef DSPK_MOVING_H
#define DSPK_MOVING_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::signal {

/// The number of whole windows in a signal: T - window + 1, or 0.
int64_t windowCount(int64_t samples, int64_t window);

enum class Statistic {
  Mean,
  /// The root of the mean square.
  Rms,
  Min,
  Max,
  /// Of an even count, the mean of the middle two.
  Median,
};

struct MovingOptions {
  size_t axis = 0;
};

/// y[t] is the statistic of the `window` samples from x[t] on, so there are
/// windowCount() outputs. A huge value, NaN or infinity affects only the
/// windows that hold it. Only the median's cost grows with the window.
void moving(Stream &stream, Statistic statistic, const View &x, int64_t window,
            const View &y, const MovingOptions &options = {});
[[nodiscard]] Array moving(Stream &stream, Statistic statistic, const View &x,
                           int64_t window, const MovingOptions &options = {});

struct MovingPowerOptions {
  size_t axis = 0;
  /// Whether each sum is divided by the window's length.
  bool mean = true;
};

/// The mean or sum of |z|^2 over every whole window, from C64 to F32 or from
/// C128 to F64. The cost does not grow with the window, and a huge value, NaN
/// or infinity affects only the windows that hold it.
void movingPower(Stream &stream, const View &z, int64_t window,
                 const View &power, const MovingPowerOptions &options = {});
[[nodiscard]] Array movingPower(Stream &stream, const View &z, int64_t window,
                                const MovingPowerOptions &options = {});

} // namespace dspk::signal

#endif // DSPK_MOVING_H
