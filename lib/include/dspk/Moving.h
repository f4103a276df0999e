// Statistics of every whole window of a signal.
//
// Signals are as in Signal.h. `y` is F32 or F64, and `x` of that type too, or
// I16 or U16. A returned array has the precision of `x`, and for integers F32.

#ifndef DSPK_MOVING_H
#define DSPK_MOVING_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::signal {

/// The number of whole windows in a signal: T - window + 1, or 0.
int64_t windowCount(int64_t samples, int64_t window);

/// All but Min, Max and Median also take complex samples. Their mean and sum
/// are complex, and the others real.
enum class Statistic {
  Mean,
  /// The root of the mean of |x|^2.
  Rms,
  Min,
  Max,
  /// Of an even count, the mean of the middle two.
  Median,
  Sum,
  /// The sum of |x - mean|^2, over the window's length less `ddof`.
  Var,
  /// Its root.
  Std,
};

struct MovingOptions {
  size_t axis = 0;
  /// Only for Var and Std, and less than the window.
  int64_t ddof = 0;
};

/// y[t] is the statistic of the `window` samples from x[t] on, so there are
/// windowCount() outputs. A huge value, NaN or infinity affects only the
/// windows that hold it. The median's cost grows at most with the logarithm of
/// the window, and that of the others not at all.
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

/// The median of the box of odd `sizes` around each element, with zeros beyond
/// the edges. A box that holds NaN gives NaN. `x` is of any rank and real type,
/// which the result keeps. For 64-bit integers the call waits for the stream.
[[nodiscard]] Array medianFilter(Stream &stream, const View &x,
                                 const Dims &sizes);

} // namespace dspk::signal

#endif // DSPK_MOVING_H
