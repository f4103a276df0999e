#include "dspk/Jagged.h"

#include "dspk/Compact.h"
#include "dspk/Scan.h"
#include "jagged.dspk.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Unchecked.h"
#include "lib/support/Teams.h"

#include <limits>

namespace dspk::primitives {

using namespace detail;

static void checkMatrix(std::string_view call, std::string_view name,
                        const View &array) {
  if (array.rank() != 2)
    reject("{}: '{}' has shape {}, but must be a matrix", call, name,
           toString(array.shape()));
}

namespace {

/// The offsets of some counts.
struct Rows {
  Array offsets;
  int64_t total = 0;
  /// Whether each row may have a team to itself, without a few keeping all the
  /// others waiting.
  bool isEven = true;
};

/// A row is too long for one team if it has more elements than this, and than
/// a small part of each team's share of all.
constexpr int64_t kLongestRow = 4096;
constexpr int64_t kAnyCount = std::numeric_limits<int64_t>::max();

/// The counts must lie in [0, `most`].
Rows measureRows(Stream &stream, std::string_view call, const View &counts,
                 int64_t most = kAnyCount) {
  int64_t length = counts.shape()[0];
  Rows rows{offsetsOf(stream, counts)};
  if (length == 0)
    return rows;
  // Their sum must not wrap.
  most = std::min(most, kAnyCount / length);
  int64_t largest = readLargest(stream, counts);
  if (largest < 0 || largest > most)
    reject("{}: a count of {} is out of the range [0, {}]", call, largest,
           most);
  rows.total = readLast(stream, rows.offsets);
  int64_t teams = dspk::detail::countTeams(stream.device());
  rows.isEven =
      teams == 1 || largest <= std::max(kLongestRow, rows.total / teams / 8);
  return rows;
}

Expansion expandRows(Stream &stream, Rows rows) {
  Array places(stream, ElementType::I64, {rows.total});
  Array items;
  if (rows.isEven) {
    items = Array(stream, ElementType::I64, {rows.total});
    if (rows.total > 0)
      kernels::numberPlaces(stream, rows.offsets, items, places);
  } else {
    // An output's item is the number of items that end at or before it.
    View ends = rows.offsets.view().slice(0, 1, rows.offsets.view().shape()[0]);
    items = prefixSum(stream, countValues(stream, ends, rows.total));
    kernels::placesInRows(stream, rows.offsets, items, places);
  }
  return {std::move(rows.offsets), std::move(items), std::move(places)};
}

Array gatherElements(Stream &stream, const View &x, const View &rows,
                     const View &columns) {
  Array y(stream, x.type(), rows.shape());
  if (!rows.empty())
    kernels::gatherElements(stream, asWholeWords(x), rows, columns,
                            asWholeWords(y));
  return y;
}

/// Whether the kernels that give each row a team can move these elements.
bool movesDirectly(const Rows &rows, const View &x) {
  return rows.isEven && rows.total > 0 && sizeOf(x.type()) > 1;
}

} // namespace

Expansion expand(Stream &stream, const View &counts) {
  checkVector("expand", "counts", counts);
  checkType("expand", "counts", counts, {ElementType::I64});
  return expandRows(stream, measureRows(stream, "expand", counts));
}

Array repeat(Stream &stream, const View &x, const View &counts, size_t axis) {
  dspk::detail::checkAxis("repeat", x, axis);
  int64_t length = x.shape()[axis];
  checkArray("repeat", "counts", counts, ElementType::I64, {length});
  Rows rows = measureRows(stream, "repeat", counts);
  if (x.elementCount() != length || !movesDirectly(rows, x))
    return gatherUnchecked(stream, x, expandRows(stream, std::move(rows)).items,
                           axis);
  Dims shape = x.shape();
  shape[axis] = rows.total;
  Array y(stream, x.type(), shape);
  View column = dspk::detail::reinterpret(x, x.type(), {length, 1},
                                          {x.strides()[axis], 1});
  kernels::repeatWords(stream, asWholeWords(column), rows.offsets,
                       asWholeWords(y.view().reshape({rows.total})));
  return y;
}

JaggedRows flattenRows(Stream &stream, const View &padded,
                       const View &lengths) {
  checkMatrix("flattenRows", "padded", padded);
  checkArray("flattenRows", "lengths", lengths, ElementType::I64,
             {padded.shape()[0]});
  Rows rows = measureRows(stream, "flattenRows", lengths, padded.shape()[1]);
  if (movesDirectly(rows, padded)) {
    Array values(stream, padded.type(), {rows.total});
    kernels::joinRows(stream, asWholeWords(padded), rows.offsets,
                      asWholeWords(values));
    return {std::move(values), std::move(rows.offsets)};
  }
  Expansion expansion = expandRows(stream, std::move(rows));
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
