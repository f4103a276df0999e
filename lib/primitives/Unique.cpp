#include "dspk/Unique.h"

#include "dspk/Compact.h"
#include "dspk/Elementwise.h"
#include "dspk/Scan.h"
#include "dspk/Sort.h"
#include "integers.dspk.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Unchecked.h"
#include "lib/support/Transfers.h"
#include "sorted.dspk.h"

namespace dspk::primitives {

using namespace detail;

namespace {

void checkReal(std::string_view call, const View &x) {
  if (isComplex(x.type()))
    reject("{}: the data is {}, but must be real", call, toString(x.type()));
}

/// A vector in a type of at least `bytes`.
class Widened {
public:
  Widened(Stream &stream, const View &x, size_t bytes) : values(x) {
    if (sizeOf(x.type()) < bytes && !x.empty()) {
      storage = arrays::convert(stream, x, ElementType::I32);
      values = storage;
    }
  }
  const View &view() const { return values; }

private:
  Array storage;
  View values;
};

/// The least width that the sorts take.
constexpr size_t kSortedBytes = 4;

void markRuns(Stream &stream, const View &sorted, bool equalNan,
              const View &heads) {
  kernels::markRuns(stream, signedOrReal(sorted), heads, equalNan);
}

/// The stable order of the rows of a matrix. It marks where each run starts.
Array orderRows(Stream &stream, const View &rows, bool equalNan,
                const View &heads) {
  int64_t columns = rows.shape()[1];
  Array order;
  for (int64_t c = columns; c-- > 0;) {
    Widened keys(stream, rows.select(1, c), kSortedBytes);
    order =
        c == columns - 1
            ? argsort(stream, keys.view())
            : sortPairs(stream, gatherUnchecked(stream, keys.view(), order, 0),
                        order)
                  .second;
  }
  for (int64_t c = 0; c < columns; ++c) {
    Widened keys(stream, rows.select(1, c), kSortedBytes);
    markRuns(stream, gatherUnchecked(stream, keys.view(), order, 0), equalNan,
             heads);
  }
  return order;
}

/// Integers are counted, and not sorted, if their range has at most this many
/// values for each element. Each costs a few passes over a count.
constexpr double kBinsPerElement = 2;
/// Fewer elements are sorted sooner than their range is read.
constexpr int64_t kLeastCounted = 2048;

Array shifted(Stream &stream, const View &x, int64_t offset) {
  Array y(stream, ElementType::I64, x.shape());
  kernels::widenIntegers(stream, x, y, offset);
  return y;
}

std::optional<Unique> tryCounting(Stream &stream, const View &x,
                                  const UniqueOptions &options) {
  using enum ElementType;
  int64_t length = x.shape()[0];
  if (x.rank() != 1 || !isInteger(x.type()) || x.type() == U64 ||
      options.firsts || length < kLeastCounted)
    return std::nullopt;
  auto [least, largest] = readRange(stream, x);
  double most = kBinsPerElement * static_cast<double>(length);
  if (least == std::numeric_limits<int64_t>::min() ||
      static_cast<double>(static_cast<uint64_t>(largest) -
                          static_cast<uint64_t>(least)) >= most)
    return std::nullopt;

  bool isKey = x.type() == I64 && least == 0;
  Array storage = isKey ? Array() : shifted(stream, x, -least);
  const View &keys = isKey ? x : storage.view();
  int64_t bins = largest - least + 1;
  Array counts = countValues(stream, keys, bins);
  Array present = findAbove(stream, counts, int64_t{0});
  Unique result{
      arrays::convert(stream, shifted(stream, present, least), x.type())};
  if (options.counts)
    result.counts = gatherUnchecked(stream, counts, present, 0);
  if (options.inverse) {
    Array ranks = prefixSum(stream, countValues(stream, present, bins),
                            {.exclusive = true});
    result.inverse = gatherUnchecked(stream, ranks, keys, 0);
  }
  return result;
}

} // namespace

Array searchSorted(Stream &stream, const View &sorted, const View &values,
                   Side side) {
  checkVector("searchSorted", "sorted", sorted);
  checkVector("searchSorted", "values", values);
  checkReal("searchSorted", sorted);
  checkType("searchSorted", "values", values, {sorted.type()});
  if (sorted.empty() || values.empty())
    return dspk::detail::zeros(stream, ElementType::I64, values.shape());
  Widened among(stream, sorted, 2), wanted(stream, values, 2);
  Array places(stream, ElementType::I64, values.shape());
  kernels::searchSorted(stream, signedOrReal(among.view()).insertAxis(1),
                        signedOrReal(wanted.view()), places,
                        side == Side::Right, flipOf(among.view().type()));
  return places;
}

Unique unique(Stream &stream, const View &x, const UniqueOptions &options) {
  int64_t length = rowsOf("unique", "x", x, 0).shape()[1];
  checkReal("unique", x);
  if (length > 0 && x.empty())
    reject("unique: the rows of 'x' have no elements to compare");

  if (std::optional counted = tryCounting(stream, x, options))
    return std::move(*counted);

  Unique result;
  Array heads = dspk::detail::zeros(stream, ElementType::U8, {length});
  Array starts;
  if (length > 0 && x.rank() == 1 && !options.firsts && !options.inverse) {
    Array sorted = sort(stream, Widened(stream, x, kSortedBytes).view());
    markRuns(stream, sorted, options.equalNan, heads);
    starts = find(stream, heads);
    result.values = gatherUnchecked(stream, sorted, starts, 0);
    if (sorted.view().type() != x.type())
      result.values = arrays::convert(stream, result.values, x.type());
  } else {
    Array order = length == 0
                      ? Array(stream, ElementType::I64, {0})
                      : orderRows(stream, x.rank() == 1 ? x.insertAxis(1) : x,
                                  options.equalNan, heads);
    starts = find(stream, heads);
    Array firsts = gatherUnchecked(stream, order, starts, 0);
    result.values = gatherUnchecked(stream, x, firsts, 0);
    if (options.firsts)
      result.firsts = std::move(firsts);
    if (options.inverse)
      result.inverse.emplace(stream, ElementType::I64, Dims{length});
    if (options.inverse && length > 0)
      kernels::scatterRuns(
          stream,
          prefixSum(stream, arrays::convert(stream, heads, ElementType::I64)),
          order, *result.inverse);
  }
  if (options.counts)
    result.counts.emplace(stream, ElementType::I64, starts.view().shape());
  if (options.counts && length > 0)
    kernels::measureRuns(stream, starts, *result.counts, length);
  return result;
}

} // namespace dspk::primitives
