// Reductions, scans, compaction and movement.

#include "lib/python/native/Binding.h"

#include "dspk/Compact.h"
#include "dspk/Movement.h"
#include "dspk/Reduce.h"
#include "dspk/Scan.h"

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

static const Subject kSubject([](nb::module_ &module) {
  bindFolds(module);
  define(module, "compact_above", compactAbove);
  define(module, "find_above", findAbove);
  define(module, "compact", compact);
  define(module, "find", find);
  define(module, "gather", gather);
  define(module, "transposed",
         [](Stream &stream, const View &x) { return transpose(stream, x); });
});

} // namespace dspk::python
