#include "dspk/Histogram.h"

#include "dspk/Scan.h"
#include "histogram.dspk.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Unchecked.h"
#include "lib/support/Transfers.h"

#include <bit>

namespace dspk::primitives {

using namespace detail;

/// The bits that the numbers below `count` need.
static int64_t bitsBelow(int64_t count) {
  return count > 1 ? std::bit_width(static_cast<uint64_t>(count - 1)) : 0;
}

static int64_t unitsFor(Stream &stream, const View &vector) {
  return cutRowsForCounting(stream.device(), vector.insertAxis(0)).units;
}

/// One more than the largest element, none of which may be negative.
static int64_t readBound(Stream &stream, std::string_view call,
                         std::string_view name, const View &x) {
  checkVector(call, name, x);
  checkType(call, name, x, {ElementType::I32, ElementType::I64});
  if (x.empty())
    return 0;
  auto [least, largest] = readRange(stream, x);
  if (least < 0 || largest == std::numeric_limits<int64_t>::max())
    reject("{}: '{}' holds {}, which is out of range", call, name,
           least < 0 ? least : largest);
  return largest + 1;
}

Array detail::countValues(Stream &stream, const View &x, int64_t bins) {
  Array counts(stream, ElementType::I64, {bins});
  stream.zero(counts);
  if (!x.empty() && bins > 0)
    kernels::countValues(stream, x, counts, unitsFor(stream, x));
  return counts;
}

Array detail::offsetsOf(Stream &stream, const View &counts) {
  int64_t length = counts.shape()[0];
  Array offsets(stream, ElementType::I64, {length + 1});
  stream.zero(offsets.view().slice(0, 0, 1));
  prefixSum(stream, counts, offsets.view().slice(0, 1, length + 1));
  return offsets;
}

Array histogram(Stream &stream, const View &x, std::span<const double> edges) {
  checkVector("histogram", "x", x);
  checkType("histogram", "x", x, {ElementType::F32, ElementType::F64});
  if (edges.size() < 2)
    reject("histogram: there are {} edges, but must be at least 2",
           edges.size());
  auto isDisordered = [](double a, double b) { return !(a <= b); };
  if (auto at = std::ranges::adjacent_find(edges, isDisordered);
      at != edges.end())
    reject("histogram: the edges must ascend, but {} follows {}", at[1], at[0]);

  int64_t bins = std::ssize(edges) - 1;
  Array counts(stream, ElementType::I64, {bins});
  stream.zero(counts);
  if (!x.empty())
    kernels::countBetween(
        stream, x,
        dspk::detail::uploadReals(stream, edges, x.type(), {bins + 1}), counts,
        bitsBelow(bins), unitsFor(stream, x));
  return counts;
}

Array bincount(Stream &stream, const View &x, int64_t minLength) {
  if (minLength < 0)
    reject("bincount: the least length is {}, which is negative", minLength);
  int64_t bound = readBound(stream, "bincount", "x", x);
  return countValues(stream, x, std::max(bound, minLength));
}

Groups countingSort(Stream &stream, const View &keys, int64_t groups) {
  if (groups < 0)
    reject("countingSort: there cannot be {} groups", groups);
  int64_t bound = readBound(stream, "countingSort", "keys", keys);
  if (bound > groups)
    reject("countingSort: 'keys' holds {}, which is out of range for {} groups",
           bound - 1, groups);
  Array order(stream, ElementType::I64, keys.shape());
  argsortRows(stream, keys.insertAxis(0),
              std::max<int64_t>(bitsBelow(bound), 1),
              order.view().insertAxis(0));
  return {std::move(order),
          offsetsOf(stream, countValues(stream, keys, groups))};
}

} // namespace dspk::primitives
