// Filters and moving windows over many channels.
//
// A signal is a vector, or a matrix with time along `axis` and channels along
// the other. It may have any strides, and is fastest when time or channels have
// stride 1 in both input and output. All arrays are on the stream's device.
//
// Each call has a form that fills the caller's output, and one that returns a
// new array, ordered in memory as the input is.

#ifndef DSPK_SIGNAL_H
#define DSPK_SIGNAL_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <optional>

namespace dspk::signal {

/// Which outputs of a convolution of T samples with K taps are kept. The first
/// three are as in scipy.signal.convolve.
enum class Mode {
  /// All T + K - 1.
  Full,
  /// The |T - K| + 1 for which the shorter lies wholly inside the longer.
  Valid,
  /// The middle T.
  Same,
  /// The first T, as scipy.signal.lfilter(taps, 1, x) gives.
  Causal,
};

/// The length of a filter's output. No samples give no outputs, in any mode.
int64_t firLength(int64_t samples, int64_t taps, Mode mode);

enum class FirMethod {
  /// A NaN, infinity or huge sample affects only the windows that hold it.
  Direct,
  /// By transforms, at a cost that barely grows with the taps. Errors are then
  /// relative to the channel's peak, and a NaN may spread through its channel.
  Fft,
  /// Whichever is faster.
  Auto,
};

struct FirOptions {
  Mode mode = Mode::Full;
  size_t axis = 0;
  /// For an integer signal: a factor for each channel, of the taps' type,
  /// applied as samples are loaded. Without it, the factor is 1.
  std::optional<View> gain;
  FirMethod method = FirMethod::Direct;
};

/// Convolves every channel of `x` with the vector `taps`. The taps and `y` are
/// both F32 or both F64; `x` is of that type too, or I16 or U16.
void fir(Stream &stream, const View &x, const View &taps, const View &y,
         const FirOptions &options = {});
[[nodiscard]] Array fir(Stream &stream, const View &x, const View &taps,
                        const FirOptions &options = {});

struct FirBankOptions {
  Mode mode = Mode::Full;
  /// Of `x`.
  size_t axis = 0;
};

/// Convolves every channel of `x` with each row of `taps`, so that y[f] is the
/// signal filtered by taps[f]. All are F32, or all F64.
void firBank(Stream &stream, const View &x, const View &taps, const View &y,
             const FirBankOptions &options = {});
[[nodiscard]] Array firBank(Stream &stream, const View &x, const View &taps,
                            const FirBankOptions &options = {});

/// The number of whole windows in a signal: T - window + 1, or 0.
int64_t windowCount(int64_t samples, int64_t window);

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

#endif // DSPK_SIGNAL_H
