// Discrete Fourier transforms of any length, as in scipy.fft.
//
// An array may have any rank and any strides. Input and output are of one
// precision, and do not overlap; a real input may also be I16 or U16, for which
// a returned array is C64.

#ifndef DSPK_FFT_H
#define DSPK_FFT_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <optional>

namespace dspk::fft {

/// Which direction divides by the length. With Ortho, each divides by its root.
enum class Norm { Backward, Ortho, Forward };

struct FftOptions {
  size_t axis = 0;
  /// Of the signal, whether that is read or written. The input is cut short or
  /// followed by zeros to suit. Without it, the whole input is taken.
  std::optional<int64_t> length;
  Norm norm = Norm::Backward;
};

/// From a real or complex `x` to a complex `y`.
void fft(Stream &stream, const View &x, const View &y,
         const FftOptions &options = {});
[[nodiscard]] Array fft(Stream &stream, const View &x,
                        const FftOptions &options = {});

void ifft(Stream &stream, const View &x, const View &y,
          const FftOptions &options = {});
[[nodiscard]] Array ifft(Stream &stream, const View &x,
                         const FftOptions &options = {});

/// The first length / 2 + 1 bins of a real signal's transform.
void rfft(Stream &stream, const View &x, const View &y,
          const FftOptions &options = {});
[[nodiscard]] Array rfft(Stream &stream, const View &x,
                         const FftOptions &options = {});

/// The real signal that has these first bins. Unless its length is given, K
/// bins stand for 2 (K - 1) samples.
void irfft(Stream &stream, const View &x, const View &y,
           const FftOptions &options = {});
[[nodiscard]] Array irfft(Stream &stream, const View &x,
                          const FftOptions &options = {});

struct FftnOptions {
  /// By default all. A real signal's spectrum is halved along the last of them.
  std::optional<Dims> axes;
  /// Of the signal along each of those, as `length` is above.
  std::optional<Dims> lengths;
  Norm norm = Norm::Backward;
};

/// The same four along several axes.
void fftn(Stream &stream, const View &x, const View &y,
          const FftnOptions &options = {});
[[nodiscard]] Array fftn(Stream &stream, const View &x,
                         const FftnOptions &options = {});

void ifftn(Stream &stream, const View &x, const View &y,
           const FftnOptions &options = {});
[[nodiscard]] Array ifftn(Stream &stream, const View &x,
                          const FftnOptions &options = {});

void rfftn(Stream &stream, const View &x, const View &y,
           const FftnOptions &options = {});
[[nodiscard]] Array rfftn(Stream &stream, const View &x,
                          const FftnOptions &options = {});

void irfftn(Stream &stream, const View &x, const View &y,
            const FftnOptions &options = {});
[[nodiscard]] Array irfftn(Stream &stream, const View &x,
                           const FftnOptions &options = {});

/// A length from `least` on that is among the fastest to transform, as real or
/// as complex. Unlike nextFastLength, it counts what each factor costs here.
int64_t fastLength(int64_t least);

} // namespace dspk::fft

#endif // DSPK_FFT_H
