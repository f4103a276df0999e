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

/// The one that is expected to be quickest goes first, since trials check the
/// others against it.
static std::vector<Plan> plansFor(Device device, Order order,
                                  const Pairs &given, const Pairs &sorted) {
  std::vector plans = networkPlans(device, order, given, sorted);
  if (given.keys.shape()[1] >= kShortestRadixRow)
    for (Plan &plan : digitPlans(device, order, given, sorted))
      plans.push_back(std::move(plan));
  std::iter_swap(plans.begin(),
                 std::ranges::min_element(plans, {}, &Plan::estimate));
  return plans;
}

double detail::secondsToSort(Device device, const View &keys) {
  Pairs alone = {asWords(keys), withoutColumns(keys)};
  return plansFor(device, orderOf("sort", "keys", keys), alone, alone)[0]
      .estimate;
}

void detail::sortRows(Stream &stream, Order order, const Pairs &given,
                      const Pairs &sorted) {
  if (given.keys.empty())
    return;
  RowMajor keys(stream, given.keys), payloads(stream, given.payloads);
  std::array arrays = {keys.view(), payloads.view(), sorted.keys,
                       sorted.payloads};
  std::vector plans = plansFor(stream.device(), order, given, sorted);
  if (plans.size() == 1)
    return plans[0].run(stream, arrays);
  Problem problem = {"sort", {}, {order.bits}};
  for (size_t i = 0; i < arrays.size(); ++i)
    problem.operands.push_back(
        {arrays[i], i < 2 ? Access::In : Access::Out,
         arrays[i].empty() ? std::nullopt : std::optional<size_t>(1)});
  runBestPlan(stream, problem, plans);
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
  Pairs given = {words, withoutColumns(positions)}, found = {noKeys, positions};
  if (keys.empty() || keys.shape()[1] < kShortestRadixRow ||
      keys.shape()[1] > std::numeric_limits<int32_t>::max())
    return sortInto(positions);
  if (std::vector networks = networkPlans(stream.device(), order, given, found);
      !networks.empty() &&
      networks[0].estimate <=
          plansFor(stream.device(), order, given, found)[0].estimate)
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
