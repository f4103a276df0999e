// Moving statistics. Signals are [T, C], and the caller allocates the outputs.

#include "lib/python/native/Binding.h"

#include "dspk/Moving.h"

namespace dspk::python {

using namespace signal;

static const Subject kSubject([](nb::module_ &module) {
  nb::enum_<Statistic>(module, "Statistic")
      .value("mean", Statistic::Mean)
      .value("rms", Statistic::Rms)
      .value("min", Statistic::Min)
      .value("max", Statistic::Max)
      .value("median", Statistic::Median)
      .value("sum", Statistic::Sum)
      .value("var", Statistic::Var)
      .value("std", Statistic::Std);
  define(module, "moving",
         [](Stream &stream, Statistic statistic, const View &x, int64_t window,
            const View &y, int64_t ddof) {
           moving(stream, statistic, x, window, y, {.ddof = ddof});
         });
  define(module, "median_filter", medianFilter);
});

} // namespace dspk::python
