// Convolution with short and long filters. Signals are as in Signal.h.

#ifndef DSPK_FIR_H
#define DSPK_FIR_H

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
  /// For an integer signal: a factor for each channel, real and of the taps'
  /// precision, applied as samples are loaded. Without it, the factor is 1.
  std::optional<View> gain;
  FirMethod method = FirMethod::Direct;
};

/// Convolves every channel of `x` with the vector `taps`. Both are real or
/// complex floats, or `x` is I16 or U16. `y` has the precision of `x`, or for
/// integers that of the taps, and is complex if either is.
///
/// Taps may lie on the host, whatever the stream's device. Only there can the
/// call see, without waiting, that they cancel an offset and so need F64.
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
/// signal filtered by taps[f]. The types are as for fir(), but `x` is not of
/// integers.
void firBank(Stream &stream, const View &x, const View &taps, const View &y,
             const FirBankOptions &options = {});
[[nodiscard]] Array firBank(Stream &stream, const View &x, const View &taps,
                            const FirBankOptions &options = {});

struct ConvolveOptions {
  Mode mode = Mode::Full;
  size_t axis = 0;
};

/// Like fir() with FirMethod::Auto, but signal and taps may be complex, and the
/// taps a matrix like `x` with a filter for each channel. The output has the
/// taps' precision, and is complex if either input is.
void convolve(Stream &stream, const View &x, const View &taps, const View &y,
              const ConvolveOptions &options = {});
[[nodiscard]] Array convolve(Stream &stream, const View &x, const View &taps,
                             const ConvolveOptions &options = {});

} // namespace dspk::signal

#endif // DSPK_FIR_H
