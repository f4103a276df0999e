// Convolution and correlation of arrays of any rank.

#include "lib/python/native/Binding.h"

#include "dspk/Convolve.h"

#include <nanobind/stl/complex.h>

namespace dspk::python {

using namespace signal;

static const Subject kSubject([](nb::module_ &module) {
  define(module, "convolve_n",
         [](Stream &stream, const View &a, const View &b, bool correlates,
            Mode mode, const std::optional<Dims> &axes, FirMethod method) {
           ConvolveNOptions options = {mode, axes, method};
           return correlates ? correlateN(stream, a, b, options)
                             : convolveN(stream, a, b, options);
         });
  define(module, "convolve_2d",
         [](Stream &stream, const View &a, const View &b, bool correlates,
            Mode mode, Extension boundary, std::complex<double> fill) {
           Convolve2dOptions options = {mode, boundary, fill};
           return correlates ? correlate2d(stream, a, b, options)
                             : convolve2d(stream, a, b, options);
         });
  module.def("correlation_lags",
             [](int64_t aLength, int64_t bLength, Mode mode) {
               Range lags = correlationLags(aLength, bLength, mode);
               return std::pair(lags.begin, lags.end);
             });
});

} // namespace dspk::python
