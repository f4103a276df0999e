#include "dspk/Jagged.h"

#include "dspk/Compact.h"
#include "dspk/Scan.h"
#include "jagged.dspk.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Unchecked.h"

#include <limits>

namespace dspk::primitives {

using namespace detail;

static void checkMatrix(std::string_view call, std::string_view name,
                        const View &array) {
  if (array.rank() != 2)
    reject("{}: '{}' has shape {}, but must be a matrix", call, name,
           toString(array.shape()));
}

/// An Expansion without its places, of counts in [0, `most`].
static Expansion findItems(Stream &stream, std::string_view call,
                           const View &counts, int64_t most) {
  int64_t length = counts.shape()[0];
  if (length > 0) {
    // Their sum must not wrap.
    most = std::min(most, std::numeric_limits<int64_t>::max() / length);
    auto [least, largest] = readRange(stream, counts);
    if (least < 0 || largest > most)
      reject("{}: a count of {} is out of the range [0, {}]", call,
             least < 0 ? least : largest, most);
  }
  Array offsets = offsetsOf(stream, counts);
  // An output's item is the number of items that end at or before it.
  Array ends = countValues(stream, offsets.view().slice(0, 1, length + 1),
                           readLast(stream, offsets));
  return {.offsets = std::move(offsets), .items = prefixSum(stream, ends)};
}

static void addPlaces(Stream &stream, Expansion &expansion) {
  const View &items = expansion.items;
  expansion.places = Array(stream, ElementType::I64, items.shape());
  if (!items.empty())
    kernels::placesInRows(stream, expansion.offsets, items, expansion.places);
}

static Array gatherElements(Stream &stream, const View &x, const View &rows,
                            const View &columns) {
  Array y(stream, x.type(), rows.shape());
  moveWords(x, y, [&](const View &from, const View &to) {
    kernels::gatherElements(stream, from, rows, columns, to);
  });
  return y;
}

constexpr int64_t kAnyCount = std::numeric_limits<int64_t>::max();

Expansion expand(Stream &stream, const View &counts) {
  checkVector("expand", "counts", counts);
  checkType("expand", "counts", counts, {ElementType::I64});
  Expansion expansion = findItems(stream, "expand", counts, kAnyCount);
  addPlaces(stream, expansion);
  return expansion;
}

Array repeat(Stream &stream, const View &x, const View &counts, size_t axis) {
  int64_t length = rowsOf("repeat", "x", x, axis).shape()[1];
  checkArray("repeat", "counts", counts, ElementType::I64, {length});
  return gatherUnchecked(
      stream, x, findItems(stream, "repeat", counts, kAnyCount).items, axis);
}

JaggedRows flattenRows(Stream &stream, const View &padded,
                       const View &lengths) {
  checkMatrix("flattenRows", "padded", padded);
  checkArray("flattenRows", "lengths", lengths, ElementType::I64,
             {padded.shape()[0]});
  Expansion expansion =
      findItems(stream, "flattenRows", lengths, padded.shape()[1]);
  addPlaces(stream, expansion);
  return {gatherElements(stream, padded, expansion.items, expansion.places),
          std::move(expansion.offsets)};
}

CsrMatrix denseToCsr(Stream &stream, const View &x) {
  checkMatrix("denseToCsr", "x", x);
  checkNumbers("denseToCsr", "x", x);
  Array mask(stream, ElementType::U8, x.shape());
  if (!x.empty())
    kernels::markNonzero(stream, x, mask);
  Array positions = find(stream, mask.view().reshape({x.elementCount()}));
  Array rows(stream, ElementType::I64, positions.view().shape());
  Array columns(stream, ElementType::I64, positions.view().shape());
  if (!positions.view().empty())
    kernels::splitPositions(stream, positions, rows, columns, x.shape()[1]);
  Array values = gatherElements(stream, x, rows, columns);
  return {std::move(values), std::move(columns),
          offsetsOf(stream, countValues(stream, rows, x.shape()[0]))};
}

} // namespace dspk::primitives
