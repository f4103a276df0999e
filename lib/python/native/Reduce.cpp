// Reductions and prefix sums.

#include "lib/python/native/Binding.h"

#include "dspk/Reduce.h"
#include "dspk/Scan.h"

namespace dspk::python {

using namespace primitives;

static const Subject kSubject([](nb::module_ &module) {
  nb::enum_<Reduction>(module, "Reduction")
      .value("sum", Reduction::Sum)
      .value("mean", Reduction::Mean)
      .value("var", Reduction::Variance)
      .value("std", Reduction::StandardDeviation)
      .value("min", Reduction::Min)
      .value("max", Reduction::Max)
      .value("argmin", Reduction::ArgMin)
      .value("argmax", Reduction::ArgMax);

  // It also says whether a result had too few numbers. No axes stand for all.
  define(module, "reduce",
         [](Stream &stream, Reduction reduction, const View &x,
            std::optional<Dims> axes, double ddof, bool skipNan) {
           if (!axes) {
             axes.emplace();
             for (size_t axis = 0; axis < x.rank(); ++axis)
               axes->push_back(static_cast<int64_t>(axis));
           }
           ReduceOptions options{.ddof = ddof,
                                 .axes = axes,
                                 .skipNan = skipNan,
                                 .wideSums = true};
           Array y = reduce(stream, reduction, x, options);
           bool lacks = lacksNumbers(stream, reduction, x, y, options);
           return std::pair(std::move(y), lacks);
         });
  define(module, "prefix_sum",
         [](Stream &stream, const View &x, bool exclusive,
            const std::optional<View> &starts) {
           return prefixSum(stream, x,
                            {.exclusive = exclusive, .starts = starts});
         });
});

} // namespace dspk::python
