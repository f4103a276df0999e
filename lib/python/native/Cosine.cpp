// Cosine and sine transforms, the order of bins, and Fourier resampling.

#include "lib/python/native/Binding.h"

#include "dspk/Bins.h"
#include "dspk/Cosine.h"
#include "dspk/FourierResample.h"

namespace dspk::python {

using Axes = std::vector<std::pair<size_t, std::optional<int64_t>>>;

template <Array (*Transform)(Stream &, const View &,
                             const fft::CosineOptions &)>
static Array transform(Stream &stream, const View &x, int type,
                       const Axes &axes, fft::Norm norm,
                       std::optional<bool> orthogonalize) {
  fft::CosineOptions options = {type, {}, norm, orthogonalize};
  for (const auto &[axis, length] : axes)
    options.axes.push_back({axis, length});
  return Transform(stream, x, options);
}

static const Subject kSubject([](nb::module_ &module) {
  define(module, "dct", transform<fft::dct>);
  define(module, "idct", transform<fft::idct>);
  define(module, "dst", transform<fft::dst>);
  define(module, "idst", transform<fft::idst>);

  define(module, "fft_shift",
         [](Stream &stream, const View &x, const std::optional<Dims> &axes,
            bool inverse) {
           return inverse ? fft::ifftShift(stream, x, axes)
                          : fft::fftShift(stream, x, axes);
         });
  module.def("next_fast_length", fft::nextFastLength);
  module.def("previous_fast_length", fft::previousFastLength);

  define(module, "fourier_resample",
         [](Stream &stream, const View &x, int64_t length, size_t axis,
            const std::optional<View> &weights, bool isSpectrum) {
           return signal::fourierResample(stream, x, length,
                                          {axis, weights, isSpectrum});
         });
});

} // namespace dspk::python
