#include "dspk/Sort.h"

#include "integers.dspk.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Sorting.h"
#include "lib/primitives/Unchecked.h"

#include <limits>

namespace dspk::primitives {

using namespace detail;

/// The tables of a radix sort would be far larger than rows under this length.
constexpr int64_t kShortestRadixRow = 257;

static View withoutColumns(const View &rows) { return rows.slice(1, 0, 0); }

Order detail::orderOf(std::string_view call, std::string_view name,
                      const View &keys) {
  using enum ElementType;
  checkType(call, name, keys, {F32, F64, I16, I32, I64, U32, U64});
  ElementType type = keys.type();
  return {!isInteger(type)             ? Order::kFloat
          : type == U32 || type == U64 ? Order::kUnsigned
                                       : Order::kSigned,
          static_cast<int64_t>(8 * sizeOf(type))};
}

void detail::sortRows(Stream &stream, Order order, const Pairs &given,
                      const Pairs &sorted) {
  if (given.keys.empty())
    return;
  RowMajor keys(stream, given.keys), payloads(stream, given.payloads);
  std::array arrays = {keys.view(), payloads.view(), sorted.keys,
                       sorted.payloads};
  std::optional network = networkPlan(stream.device(), order, given, sorted);
  if (network && given.keys.shape()[1] < kShortestRadixRow)
    return network->run(stream, arrays);

  std::vector plans = digitPlans(stream.device(), order, given);
  if (network)
    plans.push_back(std::move(*network));
  // Trials check against the first, which should not be a slow one.
  std::iter_swap(plans.begin(),
                 std::ranges::min_element(plans, {}, &Plan::estimate));
  runBestPlan(stream,
              {"sort",
               {{arrays[0], Access::In},
                {arrays[1], Access::In},
                {arrays[2], Access::Out},
                {arrays[3], Access::Out}},
               {order.bits}},
              plans);
}

void detail::findPositions(Stream &stream, Order order, const View &keys,
                           const View &positions) {
  // A radix sort moves the positions in each pass, so they are narrow for it.
  View words = asWords(keys);
  Array noKeys(stream, words.type(), {keys.shape()[0], 0});
  auto sortInto = [&](const View &payloads) {
    sortRows(stream, order, {words, withoutColumns(payloads)},
             {noKeys, payloads});
  };
  Pairs given = {words, withoutColumns(positions)};
  if (keys.empty() || keys.shape()[1] > std::numeric_limits<int32_t>::max())
    return sortInto(positions);
  if (std::optional network =
          networkPlan(stream.device(), order, given, {noKeys, positions});
      network && std::ranges::all_of(digitPlans(stream.device(), order, given),
                                     [&](const Plan &plan) {
                                       return network->estimate < plan.estimate;
                                     }))
    return sortInto(positions);
  Array narrow(stream, ElementType::I32, keys.shape());
  sortInto(narrow);
  Dims flat = {keys.elementCount()};
  kernels::widenIntegers(stream, narrow.view().reshape(flat),
                         positions.reshape(flat));
}

void detail::argsortRows(Stream &stream, const View &keys, int64_t bits,
                         const View &positions) {
  findPositions(stream, {orderOf("argsort", "keys", keys).kind, bits}, keys,
                positions);
}

Array sort(Stream &stream, const View &keys, size_t axis) {
  View rows = rowsOf("sort", "keys", keys, axis);
  Order order = orderOf("sort", "keys", keys);
  Array sorted = allocateAlong(stream, keys.type(), keys, axis);
  Array none(stream, ElementType::I32, {rows.shape()[0], 0});
  sortRows(stream, order, {asWords(rows), none},
           {asWords(rowsOf("sort", "keys", sorted, axis)), none});
  return sorted;
}

Array argsort(Stream &stream, const View &keys, size_t axis) {
  View rows = rowsOf("argsort", "keys", keys, axis);
  Order order = orderOf("argsort", "keys", keys);
  Array positions = allocateAlong(stream, ElementType::I64, keys, axis);
  findPositions(stream, order, rows,
                rowsOf("argsort", "keys", positions, axis));
  return positions;
}

std::pair<Array, Array> sortPairs(Stream &stream, const View &keys,
                                  const View &values, size_t axis) {
  auto wordsOf = [&](const View &array) {
    return asWords(rowsOf("sortPairs", "keys", array, axis));
  };
  Order order = orderOf("sortPairs", "keys", keys);
  using enum ElementType;
  checkType("sortPairs", "values", values, {F32, F64, I32, I64, U32, U64, C64});
  checkArray("sortPairs", "values", values, values.type(), keys.shape());
  std::pair sorted(allocateAlong(stream, keys.type(), keys, axis),
                   allocateAlong(stream, values.type(), keys, axis));
  sortRows(stream, order, {wordsOf(keys), wordsOf(values)},
           {wordsOf(sorted.first), wordsOf(sorted.second)});
  return sorted;
}

} // namespace dspk::primitives
