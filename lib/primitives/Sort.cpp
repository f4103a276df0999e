#include "dspk/Sort.h"

#include "dspk/Plan.h"
#include "dspk/Scan.h"
#include "integers.dspk.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Unchecked.h"
#include "reduce.dspk.h"
#include "scan.dspk.h"
#include "sort.dspk.h"

#include <limits>

namespace dspk::primitives {

using namespace detail;

namespace {

/// Rows up to this length are ranked by counting, in one launch whose cost for
/// each key grows with the length.
constexpr int64_t kLongestRankedRow = 256;

/// These are fixed by sort.mlir.
constexpr int64_t kSortUnit = 128;
constexpr int64_t kGroupedUnits = 11;
constexpr int64_t kByteUnits = 44;
constexpr int64_t kByteChunk = kByteUnits * kSortUnit;
/// What scatter_bytes holds of a chunk: four words a key, and its cursors.
constexpr uint64_t kByteScratch = 16 * kByteChunk + (18 << 10);

/// How many times as long a plan that does not suit the device takes.
constexpr double kMismatchCost = 10;
/// What passes of bytes cost beside twice as many of nibbles.
constexpr double kBytesCost = 0.8;

/// The kernel that moves the keys of a pass.
enum class Scatter { InOrder, InGroups, Bytes };

/// Rows of keys and of their payloads, as words. Payloads with no columns stand
/// for positions; results with none are not wanted.
struct Pairs {
  View keys;
  View payloads;
};

/// How the keys order, and how many of their low bits matter.
struct Order {
  int64_t kind;
  int64_t bits;
};

Order orderOf(std::string_view call, const View &keys) {
  using enum ElementType;
  checkType(call, "keys", keys, {F32, F64, I32, I64, U32, U64});
  ElementType type = keys.type();
  return {!isInteger(type)             ? 0
          : type == I32 || type == I64 ? 1
                                       : 2,
          static_cast<int64_t>(8 * sizeOf(type))};
}

View withoutColumns(const View &rows) { return rows.slice(1, 0, 0); }

void sortByDigits(Stream &stream, Scatter scatter, Order order, Pairs from,
                  const Pairs &sorted) {
  const Dims shape = from.keys.shape();
  int64_t digitBits = scatter == Scatter::InGroups ? 4 : 8;
  int64_t passes = ceilDiv(order.bits, digitBits);
  int64_t units = scatter == Scatter::InGroups ? kGroupedUnits
                  : scatter == Scatter::Bytes
                      ? kByteUnits
                      : cutRows(stream.device(), from.keys).units *
                            (kChunkUnit / kSortUnit);
  Dims table = {shape[0], int64_t{1} << digitBits,
                ceilDiv(shape[1], units * kSortUnit)};
  Dims flat = {table[0], table[1] * table[2]};
  Array counts(stream, ElementType::I64, table);
  Array offsets(stream, ElementType::I64, table);

  // Passes write to two places in turn, so that the last writes the result.
  std::vector<Array> storage;
  auto allocate = [&](const View &model, const Dims &lengths) {
    return storage.emplace_back(stream, model.type(), lengths).view();
  };
  Pairs places[2] = {sorted, sorted};
  if (passes > 1)
    places[1] = {allocate(sorted.keys, shape),
                 allocate(sorted.payloads, sorted.payloads.shape())};
  if (passes > 2 && sorted.keys.empty())
    places[0].keys = allocate(sorted.keys, shape);

  for (int64_t pass = 0; pass < passes; ++pass) {
    int64_t shift = pass * digitBits, remaining = passes - 1 - pass;
    const Pairs &to = remaining == 0 ? sorted : places[remaining % 2];
    kernels::countDigits(stream, from.keys, counts, order.kind, shift, units);
    prefixSum(stream, counts.view().reshape(flat), offsets.view().reshape(flat),
              {.axis = 1, .exclusive = true});
    if (scatter == Scatter::Bytes)
      kernels::scatterBytes(stream, from.keys, from.payloads, counts, offsets,
                            to.keys, to.payloads, order.kind, shift,
                            kByteChunk);
    else if (scatter == Scatter::InGroups)
      kernels::scatterInGroups(stream, from.keys, from.payloads, offsets,
                               to.keys, to.payloads, order.kind, shift);
    else
      kernels::scatterInOrder(stream, from.keys, from.payloads, offsets,
                              to.keys, to.payloads, order.kind, shift, units);
    from = to;
  }
}

void sortRows(Stream &stream, Order order, const Pairs &given,
              const Pairs &sorted) {
  if (given.keys.empty())
    return;
  RowMajor keys(stream, given.keys), payloads(stream, given.payloads);
  if (given.keys.shape()[1] <= kLongestRankedRow)
    return kernels::sortByRanking(stream, keys.view(), payloads.view(),
                                  sorted.keys, sorted.payloads, order.kind);

  // Grouping pays where a unit has a thread for each key of a group.
  const DeviceInfo &device = stream.device().info();
  bool suitsGroups = device.residentThreads >= kSortUnit;
  auto planOf = [&](const char *name, Scatter scatter, const Kernel &kernel,
                    double cost) {
    return Plan{name,
                cost,
                {kernels::countDigitsKernel(), kernels::sumChunksKernel(),
                 kernels::prefixSumKernel(), kernels::prefixSumAtOnceKernel(),
                 kernel},
                [order, scatter](Stream &on, std::span<const View> arrays) {
                  sortByDigits(on, scatter, order, {arrays[0], arrays[1]},
                               {arrays[2], arrays[3]});
                }};
  };
  std::vector plans = {
      planOf("ordered", Scatter::InOrder, kernels::scatterInOrderKernel(),
             suitsGroups ? kMismatchCost : 1),
      planOf("grouped", Scatter::InGroups, kernels::scatterInGroupsKernel(),
             suitsGroups ? 1 : kMismatchCost)};
  // Trials check against the first, which should not be the slow one.
  if (suitsGroups)
    std::swap(plans[0], plans[1]);
  if (given.keys.type() == ElementType::I32 &&
      given.payloads.type() == ElementType::I32) {
    // Its chunks are long, so a short row would leave most of one empty.
    bool suitsBytes = suitsGroups && device.fastMemoryBytes >= kByteScratch &&
                      given.keys.shape()[1] >= 2 * kByteChunk;
    plans.push_back(planOf("bytes", Scatter::Bytes,
                           kernels::scatterBytesKernel(),
                           suitsBytes ? kBytesCost : 2 * kMismatchCost));
  }
  auto operandOf = [](const View &rows, Access access) {
    return Operand{rows, access,
                   rows.empty() ? std::nullopt : std::optional<size_t>(1)};
  };
  runBestPlan(stream,
              {"sort",
               {operandOf(keys.view(), Access::In),
                operandOf(payloads.view(), Access::In),
                operandOf(sorted.keys, Access::Out),
                operandOf(sorted.payloads, Access::Out)},
               {order.bits}},
              plans);
}

void findPositions(Stream &stream, Order order, const View &keys,
                   const View &positions) {
  // Each pass moves the positions, so they are narrow where that helps.
  int64_t length = keys.shape()[1];
  bool narrows = length > kLongestRankedRow &&
                 length <= std::numeric_limits<int32_t>::max();
  Array narrow(stream, ElementType::I32, narrows ? keys.shape() : Dims{0});
  const View &payloads = narrows ? narrow.view() : positions;
  View words = asWords(keys);
  Array noKeys(stream, words.type(), {keys.shape()[0], 0});
  sortRows(stream, order, {words, withoutColumns(payloads)},
           {noKeys, payloads});
  Dims flat = {keys.elementCount()};
  if (narrows)
    kernels::widenIntegers(stream, narrow.view().reshape(flat),
                           positions.reshape(flat));
}

} // namespace

void detail::argsortRows(Stream &stream, const View &keys, int64_t bits,
                         const View &positions) {
  findPositions(stream, {orderOf("argsort", keys).kind, bits}, keys, positions);
}

Array sort(Stream &stream, const View &keys, size_t axis) {
  View rows = rowsOf("sort", "keys", keys, axis);
  Order order = orderOf("sort", keys);
  Array sorted = allocateAlong(stream, keys.type(), keys, axis);
  Array none(stream, ElementType::I32, {rows.shape()[0], 0});
  sortRows(stream, order, {asWords(rows), none},
           {asWords(rowsOf("sort", "keys", sorted, axis)), none});
  return sorted;
}

Array argsort(Stream &stream, const View &keys, size_t axis) {
  View rows = rowsOf("argsort", "keys", keys, axis);
  Order order = orderOf("argsort", keys);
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
  Order order = orderOf("sortPairs", keys);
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
