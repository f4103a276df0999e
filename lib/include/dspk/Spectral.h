// Spectra of signals, and the analytic signal.
//
// Signals are as in Signal.h, and may be complex unless a call says otherwise.
// Input and output are of one precision; a real input may also be I16 or U16,
// for which a returned array has single precision.

#ifndef DSPK_SPECTRAL_H
#define DSPK_SPECTRAL_H

#include "dspk/Buffer.h"
#include "dspk/Extension.h"
#include "dspk/Stream.h"

#include <optional>

namespace dspk::signal {

/// What is taken from a frame before its window is applied.
enum class Detrend { None, Constant, Linear };

/// How a signal is cut into frames, and those are transformed.
struct Framing {
  /// As long as a frame; see getWindow.
  std::vector<double> window;
  /// From the start of one frame to that of the next.
  int64_t hop = 0;
  /// Of the transform, if zeros are to follow each frame.
  std::optional<int64_t> length;
  Detrend detrend = Detrend::None;
  /// Whether to keep the negative frequencies of a real signal too.
  bool twoSided = false;
  /// Zeros around the signal.
  int64_t before = 0;
  int64_t after = 0;
  /// So many of those next to each end are the signal's `extension` instead.
  int64_t extended = 0;
  Extension extension = Extension::Zero;
  /// Windows are kept on the device, and known again by their values. To spare
  /// comparing a long one, give it a number here that no other window has had.
  int64_t windowNumber = 0;

  /// The whole frames in a signal.
  int64_t countFrames(int64_t samples) const;
  /// The bins in the spectrum of a signal of `type`.
  int64_t countBins(ElementType type) const;
};

/// The frames themselves, as [channels, frames, samples] or [frames, samples],
/// neither detrended nor windowed.
[[nodiscard]] Array cutFrames(Stream &stream, const View &x,
                              const Framing &framing, size_t axis = 0);

/// The transform of every frame, as [channels, frames, bins], or for a vector
/// [frames, bins]. Only the window scales it.
void stft(Stream &stream, const View &x, const Framing &framing, const View &y,
          size_t axis = 0);
[[nodiscard]] Array stft(Stream &stream, const View &x, const Framing &framing,
                         size_t axis = 0);

struct IstftOptions {
  /// Of the signal.
  size_t axis = 0;
  double scale = 1;
};

/// The signal `x` whose windowed frames are nearest to those of `spectra`,
/// which are as stft() gives them. It is complex if the frames are two-sided,
/// and may end before they do.
void istft(Stream &stream, const View &spectra, const Framing &framing,
           const View &x, const IstftOptions &options = {});

enum class Scaling {
  /// Power for each unit of frequency.
  Density,
  /// The power of a sinusoid at a bin's frequency.
  Spectrum,
};

enum class Average {
  Mean,
  /// Divided by what it is of the mean for Gaussian noise.
  Median,
};

struct WelchOptions {
  size_t axis = 0;
  /// Samples in a unit of time.
  double rate = 1;
  Scaling scaling = Scaling::Density;
  Average average = Average::Mean;
};

/// The mean power of the frames, with bins in place of time:
/// scipy.signal.welch. One-sided bins include their negative frequencies.
void welch(Stream &stream, const View &x, const Framing &framing,
           const View &power, const WelchOptions &options = {});
[[nodiscard]] Array welch(Stream &stream, const View &x, const Framing &framing,
                          const WelchOptions &options = {});

/// The same with the whole signal as the one frame, so that `framing.window` is
/// as long as it: scipy.signal.periodogram.
[[nodiscard]] Array periodogram(Stream &stream, const View &x, Framing framing,
                                const WelchOptions &options = {});

/// The same for conj(X) Y, of two signals with the same type and channels:
/// scipy.signal.csd. The shorter is followed by zeros.
[[nodiscard]] Array csd(Stream &stream, const View &x, const View &y,
                        const Framing &framing,
                        const WelchOptions &options = {});

/// Its squared magnitude over the power of both: scipy.signal.coherence.
[[nodiscard]] Array coherence(Stream &stream, const View &x, const View &y,
                              const Framing &framing, size_t axis = 0);

enum class BinValue {
  Power,
  /// The root of the power, without that of the negative frequency.
  Magnitude,
  /// From -pi to pi.
  Angle,
  /// The angle, unwrapped along each frame's bins.
  Phase,
};

struct SpectrogramOptions {
  size_t axis = 0;
  double rate = 1;
  Scaling scaling = Scaling::Density;
  BinValue value = BinValue::Power;
};

/// A real value of each bin of stft(): scipy.signal.spectrogram.
[[nodiscard]] Array spectrogram(Stream &stream, const View &x,
                                const Framing &framing,
                                const SpectrogramOptions &options = {});

struct HilbertOptions {
  size_t axis = 0;
  /// The signal is cut or padded with zeros to this length.
  std::optional<int64_t> length;
};

/// The analytic signal of a real one: scipy.signal.hilbert.
void hilbert(Stream &stream, const View &x, const View &y,
             const HilbertOptions &options = {});
[[nodiscard]] Array hilbert(Stream &stream, const View &x,
                            const HilbertOptions &options = {});

} // namespace dspk::signal

#endif // DSPK_SPECTRAL_H
