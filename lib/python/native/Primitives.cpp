// Reductions, scans, compaction, order statistics and sorting.

#include "lib/python/native/Binding.h"

#include "dspk/Compact.h"
#include "dspk/Movement.h"
#include "dspk/Reduce.h"
#include "dspk/Scan.h"
#include "dspk/Select.h"
#include "dspk/Sort.h"

#include <nanobind/stl/variant.h>

namespace dspk::python {

using namespace primitives;

static void bindFolds(nb::module_ &module) {
  nb::enum_<Reduction>(module, "Reduction")
      .value("sum", Reduction::Sum)
      .value("mean", Reduction::Mean)
      .value("var", Reduction::Variance)
      .value("std", Reduction::StandardDeviation)
      .value("min", Reduction::Min)
      .value("max", Reduction::Max)
      .value("argmin", Reduction::ArgMin)
      .value("argmax", Reduction::ArgMax);

  define(module, "reduce",
         [](Stream &stream, Reduction reduction, const View &x, double ddof) {
           return reduce(stream, reduction, x, {.ddof = ddof});
         });
  define(module, "prefix_sum",
         [](Stream &stream, const View &x, bool exclusive,
            const std::optional<View> &starts) {
           return prefixSum(stream, x,
                            {.exclusive = exclusive, .starts = starts});
         });
}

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
  define(module, "median", [](Stream &stream, const View &x, bool absolute) {
    return median(stream, x, {.absolute = absolute});
  });
  define(module, "mad", medianAbsoluteDeviation);
  define(module, "quantiles",
         [](Stream &stream, const View &x, const std::vector<double> &fractions,
            QuantileMethod method, bool absolute) {
           return quantiles(stream, x, fractions, method,
                            {.absolute = absolute});
         });
  define(module, "subtract_median",
         [](Stream &stream, const View &x, const View &y, bool lower) {
           subtractMedian(stream, x, y, {.lower = lower});
         });
}

static const Subject kSubject([](nb::module_ &module) {
  bindFolds(module);
  bindOrderStatistics(module);
  define(module, "compact_above", compactAbove);
  define(module, "find_above", findAbove);
  define(module, "compact", compact);
  define(module, "find", find);
  define(module, "gather", gather);
  define(module, "transposed",
         [](Stream &stream, const View &x) { return transpose(stream, x); });
  define(module, "sort", sort);
  define(module, "argsort", argsort);
  define(module, "sort_pairs", sortPairs);
});

} // namespace dspk::python
