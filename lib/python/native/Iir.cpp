// Recursive filters. Signals are [T, C], and the caller allocates the outputs.

#include "lib/python/native/Binding.h"

#include "dspk/Iir.h"
#include "dspk/Lfilter.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/complex.h>

namespace dspk::python {

using namespace signal;

/// The rows of SciPy's `sos`, from a host array [sections, 6].
template <typename Row>
static std::vector<Row> rowsOf(const View &sos) {
  const auto *data = sos.data<const typename decltype(Row::b)::value_type>();
  std::vector<Row> rows(sos.shape()[0]);
  for (int64_t i = 0; i < std::ssize(rows); ++i)
    for (int64_t j = 0; j < 6; ++j)
      (j < 3 ? rows[i].b : rows[i].a)[j % 3] =
          data[i * sos.strides()[0] + j * sos.strides()[1]];
  return rows;
}

/// Calls `work` with the real or complex sections of `sos`.
static auto withSections(const View &sos, auto work) {
  return isComplex(sos.type()) ? work(rowsOf<ComplexSection>(sos))
                               : work(rowsOf<Section>(sos));
}

static void bindSections(nb::module_ &module) {
  module.def("sosfilt_zi", [](const View &sos) {
    return withSections(
        sos, [](const auto &rows) { return nb::cast(sosfiltZi(rows)); });
  });
  module.def(
      "settling_length",
      [](const View &sos, double tolerance) {
        return settlingLength(rowsOf<Section>(sos), tolerance);
      },
      WithoutGil());
  define(module, "sosfilt",
         [](Stream &stream, const View &x, const View &sos, const View &y,
            const std::optional<View> &zi, const std::optional<View> &zf) {
           withSections(sos, [&](const auto &rows) {
             sosfilt(stream, x, rows, y,
                     {.initialState = zi, .finalState = zf});
           });
         });
  define(module, "sosfiltfilt",
         [](Stream &stream, const View &x, const View &sos, const View &y,
            Extension extension, std::optional<int64_t> padding) {
           withSections(sos, [&](const auto &rows) {
             sosfiltfilt(stream, x, rows, y,
                         {.extension = extension, .padding = padding});
           });
         });
  nb::class_<IirFilter>(module, "IirFilter")
      .def("__init__",
           [](IirFilter *self, Stream &stream, const View &sos,
              ElementType type, bool steady) {
             withSections(sos, [&](const auto &rows) {
               new (self) IirFilter(stream, rows, type,
                                    steady ? Start::Steady : Start::Rest);
             });
           })
      .def("apply", &IirFilter::apply, WithoutGil())
      .def("reset", &IirFilter::reset);
}

static void bindRatios(nb::module_ &module) {
  define(module, "lfilter_zi", lfilterZi);
  define(module, "lfilter",
         [](Stream &stream, const View &x, const View &b, const View &a,
            const View &y, const std::optional<View> &zi,
            const std::optional<View> &zf) {
           lfilter(stream, x, b, a, y, {.initialState = zi, .finalState = zf});
         });
  define(module, "filtfilt",
         [](Stream &stream, const View &x, const View &b, const View &a,
            const View &y, bool gust, Extension extension,
            std::optional<int64_t> padding, std::optional<int64_t> irlen) {
           filtfilt(stream, x, b, a, y,
                    {0, gust ? FiltfiltMethod::Gustafsson : FiltfiltMethod::Pad,
                     extension, padding, irlen});
         });
}

static const Subject kSubject([](nb::module_ &module) {
  bindSections(module);
  bindRatios(module);
});

} // namespace dspk::python
