// Resampling. Signals are [T, C], and the caller allocates the outputs.

#include "lib/python/native/Binding.h"

#include "dspk/Resample.h"

#include <nanobind/stl/complex.h>

namespace dspk::python {

using namespace signal;

/// The real and any imaginary parts of a dense F64 or C128 vector on the host.
static std::pair<std::vector<double>, std::vector<double>>
partsOf(const View &taps) {
  auto count = static_cast<size_t>(taps.elementCount());
  if (!isComplex(taps.type())) {
    std::span values(taps.data<const double>(), count);
    return {{values.begin(), values.end()}, {}};
  }
  std::vector<double> real, imaginary;
  for (auto tap : std::span(taps.data<const std::complex<double>>(), count)) {
    real.push_back(tap.real());
    imaginary.push_back(tap.imag());
  }
  return {real, imaginary};
}

static const Subject kSubject([](nb::module_ &module) {
  nb::enum_<Extension>(module, "Extension")
      .value("zero", Extension::Zero)
      .value("edge", Extension::Edge)
      .value("even", Extension::Even)
      .value("odd", Extension::Odd)
      .value("symmetric", Extension::Symmetric)
      .value("wrap", Extension::Wrap)
      .value("line", Extension::Line)
      .value("smooth", Extension::Smooth)
      .value("antisymmetric", Extension::Antisymmetric);
  nb::enum_<Background>(module, "Background")
      .value("none", Background::None)
      .value("mean", Background::Mean)
      .value("median", Background::Median)
      .value("minimum", Background::Minimum)
      .value("maximum", Background::Maximum);
  nb::class_<Polyphase>(module, "Polyphase")
      .def_static("causal",
                  [](int64_t up, int64_t down, const View &taps) {
                    auto [real, imaginary] = partsOf(taps);
                    return Polyphase{up, down, std::move(real), 0,
                                     std::move(imaginary)};
                  })
      .def_static("design", &Polyphase::design, WithoutGil())
      .def_static("centered",
                  [](int64_t up, int64_t down, const View &taps) {
                    auto [real, imaginary] = partsOf(taps);
                    return Polyphase::centered(up, down, std::move(real),
                                               std::move(imaginary));
                  })
      .def_prop_ro(
          "is_complex",
          [](const Polyphase &filter) { return !filter.imaginaryTaps.empty(); })
      .def("output_length", &Polyphase::outputLength)
      .def("inputs_for",
           [](const Polyphase &filter, int64_t begin, int64_t end) {
             Range inputs = filter.inputsFor({begin, end});
             return std::pair(inputs.begin, inputs.end);
           });
  nb::class_<Resampler>(module, "Resampler")
      .def(nb::init<Stream, Polyphase, ElementType, bool>(), WithoutGil())
      .def(
          "apply",
          [](Resampler &resampler, const View &x, const View &y,
             int64_t firstInput, int64_t firstOutput, Extension extension,
             std::complex<double> fill, Background background) {
            resampler.apply(
                x, y,
                {0, extension, firstInput, firstOutput, fill, background});
          },
          WithoutGil());
  define(module, "decimate",
         [](Stream &stream, const View &x, int64_t factor, const View &y,
            bool fir, std::optional<int> order, bool zeroPhase) {
           decimate(stream, x, factor, y,
                    {0, fir ? DecimationFilter::Fir : DecimationFilter::Iir,
                     order, zeroPhase});
         });
});

} // namespace dspk::python
