// Fourier transforms, and what is built on them.

#include "lib/python/native/Binding.h"

#include "dspk/Delay.h"
#include "dspk/Fft.h"
#include "dspk/Fir.h"
#include "dspk/Spectral.h"

namespace dspk::python {

using fft::Norm;
using signal::Detrend;
using signal::Framing;
using signal::Scaling;

template <Array (*Transform)(Stream &, const View &, const fft::FftOptions &)>
static Array transform(Stream &stream, const View &x,
                       std::optional<int64_t> length, Norm norm) {
  return Transform(stream, x, {.length = length, .norm = norm});
}

static const Subject kSubject([](nb::module_ &module) {
  nb::enum_<Norm>(module, "Norm")
      .value("backward", Norm::Backward)
      .value("ortho", Norm::Ortho)
      .value("forward", Norm::Forward);

  define(module, "fft", transform<fft::fft>);
  define(module, "ifft", transform<fft::ifft>);
  define(module, "rfft", transform<fft::rfft>);
  define(module, "irfft", transform<fft::irfft>);

  nb::enum_<Detrend>(module, "Detrend")
      .value("none", Detrend::None)
      .value("constant", Detrend::Constant)
      .value("linear", Detrend::Linear);
  nb::enum_<Scaling>(module, "Scaling")
      .value("density", Scaling::Density)
      .value("spectrum", Scaling::Spectrum);
  nb::class_<Framing>(module, "Framing")
      .def(nb::init<std::vector<double>, int64_t, int64_t, Detrend, bool,
                    int64_t, int64_t>());

  define(module, "stft",
         [](Stream &stream, const View &x, const Framing &framing) {
           return signal::stft(stream, x, framing);
         });
  define(module, "welch",
         [](Stream &stream, const View &x, const Framing &framing, double rate,
            Scaling scaling) {
           return signal::welch(stream, x, framing,
                                {.rate = rate, .scaling = scaling});
         });
  define(module, "hilbert",
         [](Stream &stream, const View &x, std::optional<int64_t> length) {
           return signal::hilbert(stream, x, {.length = length});
         });
  define(
      module, "convolve",
      [](Stream &stream, const View &x, const View &taps, signal::Mode mode) {
        return signal::convolve(stream, x, taps, {.mode = mode});
      });
  define(module, "fractional_delay",
         [](Stream &stream, const View &x, const std::vector<double> &delays,
            const View &y, int64_t reach) {
           signal::fractionalDelay(stream, x, delays, y, {.reach = reach});
         });
});

} // namespace dspk::python
