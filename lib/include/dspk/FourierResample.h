// Resampling of periodic signals through their spectra: scipy.signal.resample.
//
// An array may have any rank and strides. Input and output are of one precision
// and do not overlap, but a real input may also be I16 or U16, for which a
// returned array has single precision.

#ifndef DSPK_FOURIER_RESAMPLE_H
#define DSPK_FOURIER_RESAMPLE_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <optional>

namespace dspk::signal {

struct FourierResampleOptions {
  size_t axis = 0;
  /// A real or complex weight for each bin of the input, in the order of
  /// fft::fft. It may lie on the host.
  std::optional<View> weights = {};
  /// Whether the input is a signal's transform already.
  bool isSpectrum = false;
};

/// To `length` samples along the axis. They are complex if the input is, or is
/// a spectrum.
void fourierResample(Stream &stream, const View &x, int64_t length,
                     const View &y, const FourierResampleOptions &options = {});
[[nodiscard]] Array fourierResample(Stream &stream, const View &x,
                                    int64_t length,
                                    const FourierResampleOptions &options = {});

} // namespace dspk::signal

#endif // DSPK_FOURIER_RESAMPLE_H
