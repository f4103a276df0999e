// IIR cascades. Signals are [T, C], and the caller allocates the outputs.

#include "lib/python/native/Binding.h"

#include "dspk/Iir.h"

#include <nanobind/stl/array.h>

namespace dspk::python {

using namespace signal;

/// Sections as the rows of SciPy's `sos`.
using Rows = std::vector<std::array<double, 6>>;

static std::vector<Section> toSections(const Rows &rows) {
  std::vector<Section> sections;
  for (const auto &[b0, b1, b2, a0, a1, a2] : rows)
    sections.push_back({{b0, b1, b2}, {a0, a1, a2}});
  return sections;
}

static const Subject kSubject([](nb::module_ &module) {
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
});

} // namespace dspk::python
