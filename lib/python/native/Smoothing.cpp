// Savitzky-Golay filters and trends. Signals are [T, C], and the caller
// allocates the outputs.

#include "lib/python/native/Binding.h"

#include "dspk/Smoothing.h"

namespace dspk::python {

using namespace signal;

static const Subject kSubject([](nb::module_ &module) {
  nb::class_<Savgol>(module, "Savgol")
      .def(nb::init<int64_t, int64_t, int64_t, double>());
  module.def("savgol_taps", savgolTaps, nb::arg(), nb::arg().none());
  define(module, "savgol_filter",
         [](Stream &stream, const View &x, const Savgol &fit, const View &y,
            std::optional<Extension> extension, double constant) {
           savgolFilter(stream, x, fit, y,
                        {.extension = extension, .constant = constant});
         });
  define(module, "detrend",
         [](Stream &stream, const View &x, const View &y, bool linear,
            std::vector<int64_t> breakpoints) {
           detrend(stream, x, y,
                   {.trend = linear ? Trend::Linear : Trend::Constant,
                    .breakpoints = std::move(breakpoints)});
         });
});

} // namespace dspk::python
