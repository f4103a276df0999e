// Histograms, distinct elements and jagged rows.

#include "lib/python/native/Binding.h"

#include "dspk/Histogram.h"
#include "dspk/Jagged.h"
#include "dspk/Unique.h"

namespace dspk::python {

using namespace primitives;

static const Subject kSubject([](nb::module_ &module) {
  define(module, "histogram",
         [](Stream &stream, const View &x, const View &edges,
            const std::optional<View> &weights) {
           if (!edges.isContiguous())
             throw std::invalid_argument("the edges must be contiguous");
           std::span list(edges.data<const double>(), edges.elementCount());
           return weights ? histogram(stream, x, list, *weights)
                          : histogram(stream, x, list);
         });
  define(module, "bincount",
         [](Stream &stream, const View &x, const std::optional<View> &weights,
            int64_t minLength) {
           return weights ? bincount(stream, x, *weights, minLength)
                          : bincount(stream, x, minLength);
         });
  define(
      module, "search_sorted",
      [](Stream &stream, const View &sorted, const View &values, bool right) {
        return searchSorted(stream, sorted, values,
                            right ? Side::Right : Side::Left);
      });
  define(module, "unique",
         [](Stream &stream, const View &x, bool firsts, bool inverse,
            bool counts, bool equalNan) {
           Unique found =
               unique(stream, x, {firsts, inverse, counts, equalNan});
           return std::tuple(std::move(found.values), std::move(found.firsts),
                             std::move(found.inverse), std::move(found.counts));
         });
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
});

} // namespace dspk::python
