// Sorts and order statistics.

#include "lib/python/native/Binding.h"

#include "dspk/Select.h"
#include "dspk/Sort.h"

namespace dspk::python {

using namespace primitives;

static void bindOrderStatistics(nb::module_ &module) {
  nb::enum_<QuantileMethod>(module, "QuantileMethod")
      .value("linear", QuantileMethod::Linear)
      .value("lower", QuantileMethod::Lower)
      .value("higher", QuantileMethod::Higher)
      .value("midpoint", QuantileMethod::Midpoint)
      .value("nearest", QuantileMethod::Nearest);

  define(module, "kth_value",
         [](Stream &stream, const View &x, int64_t k, bool absolute) {
           return kthValue(stream, x, k, {.absolute = absolute});
         });
  define(module, "median",
         [](Stream &stream, const View &x, bool absolute, bool skipNan) {
           return median(stream, x, {.absolute = absolute, .skipNan = skipNan});
         });
  define(module, "mad", medianAbsoluteDeviation);
  define(module, "quantiles",
         [](Stream &stream, const View &x, const std::vector<double> &fractions,
            QuantileMethod method, bool absolute, bool skipNan) {
           return quantiles(stream, x, fractions, method,
                            {.absolute = absolute, .skipNan = skipNan});
         });
  define(module, "subtract_median",
         [](Stream &stream, const View &x, const View &y, bool lower) {
           subtractMedian(stream, x, y, {.lower = lower});
         });
}

static const Subject kSubject([](nb::module_ &module) {
  bindOrderStatistics(module);
  define(module, "sort", sort);
  define(module, "argsort", argsort);
  define(module, "sort_pairs", sortPairs);
  define(module, "top_k",
         [](Stream &stream, const View &x, int64_t k, bool largest) {
           return topK(stream, x, k, {.largest = largest});
         });
});

} // namespace dspk::python
