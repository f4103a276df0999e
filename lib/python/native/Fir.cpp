// FIR filters, and moving power.

#include "lib/python/native/Binding.h"

#include "dspk/Fir.h"
#include "dspk/Moving.h"

namespace dspk::python {

using signal::FirMethod;
using signal::Mode;

static const Subject kSubject([](nb::module_ &module) {
  nb::enum_<Mode>(module, "Mode")
      .value("full", Mode::Full)
      .value("valid", Mode::Valid)
      .value("same", Mode::Same)
      .value("causal", Mode::Causal);
  nb::enum_<FirMethod>(module, "FirMethod")
      .value("direct", FirMethod::Direct)
      .value("fft", FirMethod::Fft)
      .value("auto", FirMethod::Auto);

  define(module, "fir",
         [](Stream &stream, const View &x, const View &taps, Mode mode,
            const std::optional<View> &gain, FirMethod method) {
           return signal::fir(stream, x, taps,
                              {.mode = mode, .gain = gain, .method = method});
         });
  define(module, "fir_bank",
         [](Stream &stream, const View &x, const View &taps, Mode mode) {
           return signal::firBank(stream, x, taps, {.mode = mode});
         });
  define(module, "moving_power",
         [](Stream &stream, const View &z, int64_t window, bool mean) {
           return signal::movingPower(stream, z, window, {.mean = mean});
         });
});

} // namespace dspk::python
