// Filter design and windows.

#include "lib/python/native/Binding.h"

#include "dspk/FilterDesign.h"

#include <nanobind/stl/array.h>

namespace dspk::python {

using namespace signal;

using Rows = std::vector<std::array<double, 6>>;
using Numbers = std::vector<double>;

static Rows toRows(const std::vector<Section> &sections) {
  Rows rows;
  for (const auto &[b, a] : sections)
    rows.push_back({b[0], b[1], b[2], a[0], a[1], a[2]});
  return rows;
}

static const Subject kSubject([](nb::module_ &module) {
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
});

} // namespace dspk::python
