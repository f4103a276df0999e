// The k largest or smallest elements of rows.

#include "dspk/Scan.h"
#include "dspk/Select.h"
#include "dspk/Sort.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Sorting.h"
#include "lib/support/Arrange.h"
#include "sort_network.dspk.h"
#include "top.dspk.h"

namespace dspk::primitives {

using namespace detail;

namespace {

/// This is fixed by top.mlir.
constexpr int64_t kChunk = 256;
/// A row is sorted whole unless it is this long, and has so many elements for
/// each that is wanted. Finding the last of those first takes more launches,
/// and leaves less to sort.
constexpr int64_t kShortestSelectedRow = 512, kLeastElementsForEach = 4;
/// Nor is it worth so many launches to spare a quicker sort.
constexpr double kLaunchesOfSelection = 8;

Order directed(Order order, bool largest) {
  return {order.kind + (largest ? Order::kReversed : 0), order.bits};
}

/// `rows` are real, and `positions` is [R, k].
void selectThenSort(Stream &stream, const View &rows, bool largest,
                    const View &positions) {
  int64_t count = rows.shape()[0], length = rows.shape()[1],
          k = positions.shape()[1];
  Array lasts =
      kthValue(stream, rows, largest ? length - k : k - 1, {.axis = 1});
  Dims table = {count, 2, ceilDiv(length, kChunk)},
       flat = {count, 2 * table[2]};
  Array counts(stream, ElementType::I64, table);
  Array offsets(stream, ElementType::I64, table);
  kernels::countWinners(stream, asWords(rows), asWords(lasts), counts, largest);
  prefixSum(stream, counts.view().reshape(flat), offsets.view().reshape(flat),
            {.axis = 1, .exclusive = true});
  Array words(stream, asWords(rows).type(), positions.shape());
  Array places(stream, ElementType::I64, positions.shape());
  kernels::collectWinners(stream, asWords(rows), asWords(lasts), counts,
                          offsets, words, places, largest);
  sortRows(stream, directed(orderOf("topK", "x", rows), largest),
           {words, places}, {words.view().slice(1, 0, 0), positions});
}

} // namespace

std::pair<Array, Array> topK(Stream &stream, const View &x, int64_t k,
                             const TopOptions &options) {
  View given = rowsOf("topK", "x", x, options.axis);
  Order order = orderOf("topK", "x", x);
  int64_t length = given.shape()[1];
  if (k < 0 || k > length)
    reject("topK: k = {} is out of range for an axis of {}", k, length);
  View model = x.slice(options.axis, 0, k);
  std::pair top(allocateAlong(stream, x.type(), model, options.axis),
                allocateAlong(stream, ElementType::I64, model, options.axis));
  if (model.empty())
    return top;

  View positions = rowsOf("topK", "x", top.second, options.axis);
  if ((!isInteger(x.type()) || x.type() == ElementType::I16) &&
      length >= std::max(kShortestSelectedRow, kLeastElementsForEach * k) &&
      secondsToSort(stream.device(), given) >
          kLaunchesOfSelection * stream.device().info().launchSeconds) {
    Array reals;
    if (isInteger(x.type()) || given.strides()[1] != 1) {
      reals = Array(stream, dspk::detail::realType(x.type()), given.shape());
      dspk::detail::arrange(stream, given, reals);
    }
    selectThenSort(stream, reals.view().empty() ? given : reals.view(),
                   options.largest, positions);
  } else {
    Array all(stream, ElementType::I64, given.shape());
    findPositions(stream, directed(order, options.largest), given, all);
    kernels::followCodes(stream, all.view().slice(1, 0, k),
                         all.view().slice(1, 0, 0), positions, -1);
  }
  kernels::followCodes(stream, positions, asWords(given),
                       asWords(rowsOf("topK", "x", top.first, options.axis)),
                       -1);
  return top;
}

} // namespace dspk::primitives
