// Fourier transforms, and what is built on them.

#include "lib/python/native/Binding.h"

#include "dspk/Delay.h"
#include "dspk/Fft.h"
#include "dspk/Fir.h"
#include "dspk/Spectral.h"
#include "runtime/support/ThreadCap.h"

namespace dspk::python {

using fft::Norm;
using signal::Average;
using signal::BinValue;
using signal::Detrend;
using signal::Framing;
using signal::Scaling;

template <Array (*Transform)(Stream &, const View &, const fft::FftnOptions &)>
static Array transform(Stream &stream, const View &x, const Dims &axes,
                       std::optional<Dims> lengths, Norm norm) {
  return Transform(stream, x, {axes, lengths, norm});
}

static const Subject kSubject([](nb::module_ &module) {
  module.def("cap_threads", [](unsigned threads) {
    return std::exchange(detail::threadCap, threads);
  });
  nb::enum_<Norm>(module, "Norm")
      .value("backward", Norm::Backward)
      .value("ortho", Norm::Ortho)
      .value("forward", Norm::Forward);

  define(module, "fft", transform<fft::fftn>);
  define(module, "ifft", transform<fft::ifftn>);
  define(module, "rfft", transform<fft::rfftn>);
  define(module, "irfft", transform<fft::irfftn>);

  nb::enum_<Detrend>(module, "Detrend")
      .value("none", Detrend::None)
      .value("constant", Detrend::Constant)
      .value("linear", Detrend::Linear);
  nb::enum_<Scaling>(module, "Scaling")
      .value("density", Scaling::Density)
      .value("spectrum", Scaling::Spectrum);
  nb::enum_<Average>(module, "Average")
      .value("mean", Average::Mean)
      .value("median", Average::Median);
  nb::enum_<BinValue>(module, "BinValue")
      .value("psd", BinValue::Power)
      .value("magnitude", BinValue::Magnitude)
      .value("angle", BinValue::Angle)
      .value("phase", BinValue::Phase);
  nb::class_<Framing>(module, "Framing")
      .def("__init__",
           [](Framing *self, const View &window, int64_t hop, int64_t length,
              Detrend detrend, bool twoSided, int64_t before, int64_t after,
              int64_t extended, signal::Extension extension, int64_t number) {
             const auto *values = window.data<const double>();
             new (self) Framing{{values, values + window.elementCount()},
                                hop,
                                length,
                                detrend,
                                twoSided,
                                before,
                                after,
                                extended,
                                extension,
                                number};
           });

  define(module, "stft",
         [](Stream &stream, const View &x, const Framing &framing) {
           return signal::stft(stream, x, framing);
         });
  define(module, "cut_frames",
         [](Stream &stream, const View &x, const Framing &framing) {
           return signal::cutFrames(stream, x, framing);
         });
  define(module, "istft",
         [](Stream &stream, const View &spectra, const Framing &framing,
            const View &x, double scale) {
           signal::istft(stream, spectra, framing, x, {.scale = scale});
         });
  define(module, "spectrogram",
         [](Stream &stream, const View &x, const Framing &framing, double rate,
            Scaling scaling, BinValue value) {
           return signal::spectrogram(stream, x, framing,
                                      {0, rate, scaling, value});
         });
  define(module, "welch",
         [](Stream &stream, const View &x, const Framing &framing, double rate,
            Scaling scaling, Average average) {
           return signal::welch(stream, x, framing,
                                {0, rate, scaling, average});
         });
  define(
      module, "csd",
      [](Stream &stream, const View &x, const View &y, const Framing &framing,
         double rate, Scaling scaling, Average average) {
        return signal::csd(stream, x, y, framing, {0, rate, scaling, average});
      });
  define(
      module, "coherence",
      [](Stream &stream, const View &x, const View &y, const Framing &framing) {
        return signal::coherence(stream, x, y, framing);
      });
  define(module, "hilbert",
         [](Stream &stream, const View &x, std::optional<int64_t> length) {
           return signal::hilbert(stream, x, {.length = length});
         });
  define(module, "fractional_delay",
         [](Stream &stream, const View &x, const std::vector<double> &delays,
            const View &y, int64_t reach) {
           signal::fractionalDelay(stream, x, delays, y, {.reach = reach});
         });
});

} // namespace dspk::python
