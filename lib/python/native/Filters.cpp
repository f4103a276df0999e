// Filter design, IIR cascades, resampling and moving statistics. Signals are
// [T, C], and the caller allocates the outputs.

#include "lib/python/native/Binding.h"

#include "dspk/Iir.h"
#include "dspk/Moving.h"
#include "dspk/Resample.h"

#include <nanobind/stl/array.h>

namespace dspk::python {

using namespace signal;

/// Sections as the rows of SciPy's `sos`.
using Rows = std::vector<std::array<double, 6>>;
using Numbers = std::vector<double>;

static std::vector<Section> toSections(const Rows &rows) {
  std::vector<Section> sections;
  for (const auto &[b0, b1, b2, a0, a1, a2] : rows)
    sections.push_back({{b0, b1, b2}, {a0, a1, a2}});
  return sections;
}

static Rows toRows(const std::vector<Section> &sections) {
  Rows rows;
  for (const auto &[b, a] : sections)
    rows.push_back({b[0], b[1], b[2], a[0], a[1], a[2]});
  return rows;
}

static void bindDesign(nb::module_ &module) {
  nb::enum_<BandType>(module, "BandType")
      .value("lowpass", BandType::LowPass)
      .value("highpass", BandType::HighPass)
      .value("bandpass", BandType::BandPass)
      .value("bandstop", BandType::BandStop);
  nb::enum_<BesselNorm>(module, "BesselNorm")
      .value("phase", BesselNorm::Phase)
      .value("delay", BesselNorm::Delay)
      .value("mag", BesselNorm::Magnitude);
  nb::enum_<WindowType>(module, "WindowType")
      .value("boxcar", WindowType::Boxcar)
      .value("bartlett", WindowType::Bartlett)
      .value("hann", WindowType::Hann)
      .value("hamming", WindowType::Hamming)
      .value("blackman", WindowType::Blackman)
      .value("blackmanharris", WindowType::BlackmanHarris)
      .value("nuttall", WindowType::Nuttall)
      .value("flattop", WindowType::FlatTop)
      .value("kaiser", WindowType::Kaiser)
      .value("tukey", WindowType::Tukey)
      .value("gaussian", WindowType::Gaussian);
  nb::class_<Band>(module, "Band").def(nb::init<BandType, Numbers, double>());
  nb::class_<Window>(module, "Window").def(nb::init<WindowType, double>());

  module.def("butter", [](int order, const Band &band) {
    return toRows(butter(order, band));
  });
  module.def("cheby1", [](int order, double ripple, const Band &band) {
    return toRows(cheby1(order, ripple, band));
  });
  module.def("bessel", [](int order, const Band &band, BesselNorm norm) {
    return toRows(bessel(order, band, norm));
  });
  module.def("iir_notch", [](double frequency, double quality, double rate) {
    return toRows({iirNotch(frequency, quality, rate)});
  });
  module.def(
      "get_window", [](const Window &window, int64_t length, bool periodic) {
        return getWindow(window, length,
                         periodic ? Symmetry::Periodic : Symmetry::Symmetric);
      });
  module.def("firwin",
             [](int64_t taps, const Numbers &edges, const Window &window,
                bool passZero, bool scale, double rate) {
               return firwin(taps, edges, {window, passZero, scale, rate});
             });
}

static void bindIir(nb::module_ &module) {
  module.def("sosfilt_zi",
             [](const Rows &sos) { return sosfiltZi(toSections(sos)); });
  module.def(
      "settling_length",
      [](const Rows &sos, double tolerance) {
        return settlingLength(toSections(sos), tolerance);
      },
      WithoutGil());
  define(module, "sosfilt",
         [](Stream &stream, const View &x, const Rows &sos, const View &y,
            const std::optional<View> &zi, const std::optional<View> &zf) {
           sosfilt(stream, x, toSections(sos), y,
                   {.initialState = zi, .finalState = zf});
         });
  define(module, "sosfiltfilt",
         [](Stream &stream, const View &x, const Rows &sos, const View &y,
            Extension extension, std::optional<int64_t> padding) {
           sosfiltfilt(stream, x, toSections(sos), y,
                       {.extension = extension, .padding = padding});
         });
  nb::class_<IirFilter>(module, "IirFilter")
      .def("__init__",
           [](IirFilter *self, Stream &stream, const Rows &sos,
              ElementType type, bool steady) {
             new (self) IirFilter(stream, toSections(sos), type,
                                  steady ? Start::Steady : Start::Rest);
           })
      .def("apply", &IirFilter::apply, WithoutGil())
      .def("reset", &IirFilter::reset);
}

static void bindResampling(nb::module_ &module) {
  nb::class_<Polyphase>(module, "Polyphase")
      .def(nb::init<int64_t, int64_t, Numbers>())
      .def_static("design", &Polyphase::design, WithoutGil())
      .def_static("centered", &Polyphase::centered)
      .def("output_length", &Polyphase::outputLength)
      .def("inputs_for",
           [](const Polyphase &filter, int64_t begin, int64_t end) {
             Range inputs = filter.inputsFor({begin, end});
             return std::pair(inputs.begin, inputs.end);
           });
  define(
      module, "resample",
      [](Stream &stream, const View &x, const Polyphase &filter, const View &y,
         Extension extension, int64_t firstInput, int64_t firstOutput) {
        resample(stream, x, filter, y, {0, extension, firstInput, firstOutput});
      });
  define(module, "decimate",
         [](Stream &stream, const View &x, int64_t factor, const View &y,
            bool fir, std::optional<int> order, bool zeroPhase) {
           decimate(stream, x, factor, y,
                    {0, fir ? DecimationFilter::Fir : DecimationFilter::Iir,
                     order, zeroPhase});
         });
}

static const Subject kSubject([](nb::module_ &module) {
  nb::enum_<Extension>(module, "Extension")
      .value("zero", Extension::Zero)
      .value("edge", Extension::Edge)
      .value("even", Extension::Even)
      .value("odd", Extension::Odd)
      .value("symmetric", Extension::Symmetric)
      .value("wrap", Extension::Wrap)
      .value("line", Extension::Line);
  nb::enum_<Statistic>(module, "Statistic")
      .value("mean", Statistic::Mean)
      .value("rms", Statistic::Rms)
      .value("min", Statistic::Min)
      .value("max", Statistic::Max)
      .value("median", Statistic::Median);
  bindDesign(module);
  bindIir(module);
  bindResampling(module);
  define(module, "moving",
         [](Stream &stream, Statistic statistic, const View &x, int64_t window,
            const View &y) { moving(stream, statistic, x, window, y); });
});

} // namespace dspk::python
