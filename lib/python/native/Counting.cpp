// Histograms, jagged rows, and conversions of integers.

#include "lib/python/native/Binding.h"

#include "dspk/Histogram.h"
#include "dspk/Jagged.h"
#include "lib/primitives/Unchecked.h"

namespace dspk::python {

using namespace primitives;

static const Subject kSubject([](nb::module_ &module) {
  define(module, "histogram",
         [](Stream &stream, const View &x, const std::vector<double> &edges) {
           return histogram(stream, x, edges);
         });
  define(module, "bincount", bincount);
  define(module, "counting_sort",
         [](Stream &stream, const View &keys, int64_t groups) {
           auto [order, offsets] = countingSort(stream, keys, groups);
           return std::pair(std::move(order), std::move(offsets));
         });
  define(module, "expand", [](Stream &stream, const View &counts) {
    auto [offsets, items, places] = expand(stream, counts);
    return std::tuple(std::move(offsets), std::move(items), std::move(places));
  });
  define(module, "repeat", repeat);
  define(module, "flatten_rows",
         [](Stream &stream, const View &padded, const View &lengths) {
           auto [values, offsets] = flattenRows(stream, padded, lengths);
           return std::pair(std::move(values), std::move(offsets));
         });
  define(module, "dense_to_csr", [](Stream &stream, const View &x) {
    auto [values, columns, offsets] = denseToCsr(stream, x);
    return std::tuple(std::move(values), std::move(columns),
                      std::move(offsets));
  });
  define(module, "convert_integers", primitives::detail::convertIntegers);
});

} // namespace dspk::python
