// Convolution and correlation of arrays of any rank, as in scipy.signal.
//
// Both arrays have one rank and any strides. They are real or complex floats,
// and one may be I16 or U16. The result has the wider precision of the floats,
// and is complex if either is. Or all three are I64, and the result is exact
// but for wrapping. `b` may lie on the host, as the taps of fir() may.

#ifndef DSPK_CONVOLVE_H
#define DSPK_CONVOLVE_H

#include "dspk/Extension.h"
#include "dspk/Fir.h"
#include "dspk/Range.h"

#include <complex>

namespace dspk::signal {

struct ConvolveNOptions {
  /// Same keeps the shape of `a`. Valid needs one array to be at least as long
  /// as the other along every axis that is convolved.
  Mode mode = Mode::Full;
  /// By default all. Along the others the lengths are equal, or one of them is
  /// 1. Valid also lets any axis that is listed here have that length.
  std::optional<Dims> axes;
  /// Direct takes a smaller array that is long in up to three axes, all of them
  /// convolved. Integers are transformed only where that is exact, and finding
  /// that out waits for the device.
  FirMethod method = FirMethod::Auto;
};

void convolveN(Stream &stream, const View &a, const View &b, const View &y,
               const ConvolveNOptions &options = {});
[[nodiscard]] Array convolveN(Stream &stream, const View &a, const View &b,
                              const ConvolveNOptions &options = {});

/// The convolution with `b` reversed and conjugated.
void correlateN(Stream &stream, const View &a, const View &b, const View &y,
                const ConvolveNOptions &options = {});
[[nodiscard]] Array correlateN(Stream &stream, const View &a, const View &b,
                               const ConvolveNOptions &options = {});

/// The shifts of `b` against `a` that the outputs of a correlation stand for.
Range correlationLags(int64_t aLength, int64_t bLength, Mode mode);

struct Convolve2dOptions {
  Mode mode = Mode::Full;
  /// What lies around `a`: Zero, Symmetric or Wrap.
  Extension boundary = Extension::Zero;
  /// What takes the place of the zeros.
  std::complex<double> fill = 0;
};

/// On matrices. A NaN or an infinity reaches only the outputs that weigh it. So
/// the call waits to look for one before it takes a large `b` by transforms.
void convolve2d(Stream &stream, const View &a, const View &b, const View &y,
                const Convolve2dOptions &options = {});
[[nodiscard]] Array convolve2d(Stream &stream, const View &a, const View &b,
                               const Convolve2dOptions &options = {});

/// It differs from correlateN as SciPy's does: Same starts an output later for
/// an even length of `b`, and Valid is conjugated if `b` is the larger.
void correlate2d(Stream &stream, const View &a, const View &b, const View &y,
                 const Convolve2dOptions &options = {});
[[nodiscard]] Array correlate2d(Stream &stream, const View &a, const View &b,
                                const Convolve2dOptions &options = {});

} // namespace dspk::signal

#endif // DSPK_CONVOLVE_H
