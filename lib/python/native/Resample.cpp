// Resampling. Signals are [T, C], and the caller allocates the outputs.

#include "lib/python/native/Binding.h"

#include "dspk/Resample.h"

namespace dspk::python {

using namespace signal;

static const Subject kSubject([](nb::module_ &module) {
  nb::enum_<Extension>(module, "Extension")
      .value("zero", Extension::Zero)
      .value("edge", Extension::Edge)
      .value("even", Extension::Even)
      .value("odd", Extension::Odd)
      .value("symmetric", Extension::Symmetric)
      .value("wrap", Extension::Wrap)
      .value("line", Extension::Line);
  nb::class_<Polyphase>(module, "Polyphase")
      .def(nb::init<int64_t, int64_t, std::vector<double>>())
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
});

} // namespace dspk::python
