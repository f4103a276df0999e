// Fitting polynomials to a signal: Savitzky-Golay filters, and removing trends.
//
// Signals are as in Signal.h, and may be complex. `y` has the type and shape of
// `x`, or for I16 and U16 is F32 or F64; a returned array is then F32.

#ifndef DSPK_SMOOTHING_H
#define DSPK_SMOOTHING_H

#include "dspk/Buffer.h"
#include "dspk/Extension.h"
#include "dspk/Stream.h"

#include <optional>
#include <vector>

namespace dspk::signal {

/// A polynomial that is fitted to a window by least squares.
struct Savgol {
  int64_t window;
  /// Its degree, which is less than the window.
  int64_t order;
  /// Which of its derivatives is wanted, for samples that are `spacing` apart.
  int64_t derivative = 0;
  double spacing = 1;
};

/// The taps whose convolution with a window gives the fit at `position` in it,
/// by default its middle.
std::vector<double> savgolTaps(const Savgol &fit,
                               std::optional<double> position = {});

struct SavgolOptions {
  size_t axis = 0;
  /// Without one, the half window at each end is taken from the polynomial of
  /// the outermost whole window, which the signal must then have.
  std::optional<Extension> extension;
  /// What Extension::Zero puts in place of zeros.
  double constant = 0;
};

/// Each sample's fit to the window around it.
void savgolFilter(Stream &stream, const View &x, const Savgol &fit,
                  const View &y, const SavgolOptions &options = {});
[[nodiscard]] Array savgolFilter(Stream &stream, const View &x,
                                 const Savgol &fit,
                                 const SavgolOptions &options = {});

enum class Trend { Constant, Linear };

struct DetrendOptions {
  size_t axis = 0;
  Trend trend = Trend::Linear;
  /// The samples at which a new trend starts, in any order.
  std::vector<int64_t> breakpoints;
};

/// Subtracts each channel's mean, or the line that fits it best. A NaN or
/// infinity spreads as far as the nearest breakpoints.
void detrend(Stream &stream, const View &x, const View &y,
             const DetrendOptions &options = {});
[[nodiscard]] Array detrend(Stream &stream, const View &x,
                            const DetrendOptions &options = {});

} // namespace dspk::signal

#endif // DSPK_SMOOTHING_H
