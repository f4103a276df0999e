// Filter design and windows, whose results are NumPy's arrays.

#include "lib/python/native/Binding.h"

#include "dspk/FilterDesign.h"

#include <nanobind/ndarray.h>

namespace dspk::python {

using namespace signal;

using Numbers = std::vector<double>;

template <typename T>
static nb::object toNumpy(std::vector<T> values) {
  auto *kept = new std::vector<T>(std::move(values));
  nb::capsule owner(kept, [](void *vector) noexcept {
    delete static_cast<std::vector<T> *>(vector);
  });
  return nb::ndarray<nb::numpy, T>(kept->data(), {kept->size()}, owner).cast();
}

/// The rows of SciPy's `sos`, one after the other.
static nb::object toNumpy(const std::vector<Section> &sections) {
  Numbers values;
  for (const auto &[b, a] : sections)
    values.insert(values.end(), {b[0], b[1], b[2], a[0], a[1], a[2]});
  return toNumpy(std::move(values));
}

static void bindIirDesign(nb::module_ &module) {
  nb::enum_<BandType>(module, "BandType")
      .value("lowpass", BandType::LowPass)
      .value("highpass", BandType::HighPass)
      .value("bandpass", BandType::BandPass)
      .value("bandstop", BandType::BandStop);
  nb::enum_<BesselNorm>(module, "BesselNorm")
      .value("phase", BesselNorm::Phase)
      .value("delay", BesselNorm::Delay)
      .value("mag", BesselNorm::Magnitude);
  nb::class_<Band>(module, "Band")
      .def(nb::init<BandType, Numbers, double, bool>());
  nb::class_<IirDesign>(module, "IirDesign")
      .def_static("butter", &IirDesign::butter)
      .def_static("cheby1", &IirDesign::cheby1)
      .def_static("bessel", &IirDesign::bessel)
      .def("ba",
           [](const IirDesign &design) {
             return std::pair(toNumpy(design.numerator()),
                              toNumpy(design.denominator()));
           })
      .def("zpk",
           [](const IirDesign &design) {
             const auto &[zeros, poles, gain] = design.factors();
             return std::tuple(toNumpy(zeros), toNumpy(poles), gain);
           })
      .def("sos",
           [](const IirDesign &design) { return toNumpy(design.sections()); });
  module.def("iir_notch", [](double frequency, double quality, double rate) {
    return toNumpy(std::vector{iirNotch(frequency, quality, rate)});
  });
}

static void bindWindows(nb::module_ &module) {
  using enum WindowType;
  nb::enum_<WindowType>(module, "WindowType")
      .value("barthann", BartlettHann)
      .value("bartlett", Bartlett)
      .value("blackman", Blackman)
      .value("blackmanharris", BlackmanHarris)
      .value("bohman", Bohman)
      .value("boxcar", Boxcar)
      .value("chebwin", Chebyshev)
      .value("cosine", Cosine)
      .value("dpss", Dpss)
      .value("exponential", Exponential)
      .value("flattop", FlatTop)
      .value("gaussian", Gaussian)
      .value("general_cosine", GeneralCosine)
      .value("hamming", Hamming)
      .value("hann", Hann)
      .value("kaiser", Kaiser)
      .value("kaiser_bessel_derived", KaiserBesselDerived)
      .value("lanczos", Lanczos)
      .value("nuttall", Nuttall)
      .value("parzen", Parzen)
      .value("taylor", Taylor)
      .value("triang", Triangle)
      .value("tukey", Tukey);
  nb::class_<Window>(module, "Window")
      .def(nb::init<WindowType, double, Numbers>());
  module.def("get_window", [](const Window &window, int64_t length,
                              bool periodic) {
    return toNumpy(getWindow(
        window, length, periodic ? Symmetry::Periodic : Symmetry::Symmetric));
  });
  module.def("firwin", [](int64_t taps, const Numbers &edges,
                          const Window &window, bool passZero, bool scale,
                          double rate, std::optional<double> width) {
    return toNumpy(firwin(taps, edges, {window, passZero, scale, rate, width}));
  });
}

static const Subject kSubject([](nb::module_ &module) {
  bindIirDesign(module);
  bindWindows(module);
});

} // namespace dspk::python
