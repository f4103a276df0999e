// The radix sorts of sort.mlir.

#include "dspk/Scan.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Sorting.h"
#include "lib/support/Teams.h"
#include "sort.dspk.h"

#include <utility>

namespace dspk::primitives::detail {
namespace {

/// These are fixed by sort.mlir.
constexpr int64_t kSortUnit = 128;
constexpr int64_t kGroupedUnits = 11;
constexpr int64_t kByteUnits = 44;
constexpr int64_t kByteChunk = kByteUnits * kSortUnit;
/// What scatter_bytes holds of a chunk: four words a key, and its cursors.
constexpr uint64_t kByteScratch = 16 * kByteChunk + (18 << 10);

/// What a unit takes for a key of 4 bytes in a pass, in nanoseconds, and how
/// many times as long where the keys or their payloads have 8.
constexpr double kOrderedKeyCost = 2.2, kGroupedKeyCost = 1.1,
                 kByteKeyCost = 1.6, kWideCost = 1.5;
/// The same for each of a chunk's counts.
constexpr double kCountCost = 2;
/// The same where all 16 bits are one digit: for a row's bins, of which a usual
/// row spans a part, and for a key.
constexpr double kCountedRowCost = 25000, kCountedKeyCost = 0.35;
constexpr int64_t kLongestCountedRow = 1 << 30;
constexpr int64_t kLaunchesOfPass = 5;
/// How many times as long one thread takes to scatter a row beyond its cache.
constexpr double kUncachedCost = 1.8;

/// The kernel that moves the keys of a pass.
enum class Scatter { InOrder, InGroups, Bytes };

int64_t digitBitsOf(Scatter scatter) {
  return scatter == Scatter::InGroups ? 4 : 8;
}

/// By the bits from the `lowest` on.
void movePasses(Stream &stream, Scatter scatter, Order order, int64_t lowest,
                Pairs from, const Pairs &sorted) {
  const Dims shape = from.keys.shape();
  int64_t digitBits = digitBitsOf(scatter);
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
    int64_t shift = lowest + pass * digitBits, remaining = passes - 1 - pass;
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

void sortByDigits(Stream &stream, Scatter scatter, Order order,
                  const Pairs &given, const Pairs &sorted) {
  if (given.keys.type() != ElementType::I16)
    return movePasses(stream, scatter, order, 0, given, sorted);
  Array words(stream, ElementType::I32, given.keys.shape());
  Array moved(stream, ElementType::I32, sorted.keys.shape());
  widenHalves(stream, given.keys, words);
  movePasses(stream, scatter, order, kHalfBits, {words, given.payloads},
             {moved, sorted.payloads});
  if (!sorted.keys.empty())
    kernels::upperHalves(stream, moved, sorted.keys);
}

double secondsOf(Device device, Scatter scatter, Order order,
                 const Pairs &given) {
  const DeviceInfo &info = device.info();
  int64_t length = given.keys.shape()[1];
  int64_t chunk = scatter == Scatter::InOrder ? length
                  : scatter == Scatter::Bytes ? kByteChunk
                                              : kGroupedUnits * kSortUnit;
  double ofKey = scatter == Scatter::InOrder ? kOrderedKeyCost
                 : scatter == Scatter::Bytes ? kByteKeyCost
                                             : kGroupedKeyCost;
  if (given.keys.type() == ElementType::I64 ||
      (given.payloads.type() == ElementType::I64 && !given.payloads.empty()))
    ofKey *= kWideCost;
  if (scatter == Scatter::InOrder &&
      std::cmp_greater(dspk::detail::bytesOf(given.keys.type(), length),
                       info.cacheBytes))
    ofKey *= kUncachedCost;
  int64_t digitBits = digitBitsOf(scatter);
  double ofChunk = ofKey * static_cast<double>(chunk) +
                   kCountCost * static_cast<double>(1 << digitBits);
  auto chunks =
      static_cast<double>(given.keys.shape()[0] * ceilDiv(length, chunk));
  auto workers = static_cast<double>(dspk::detail::countWorkers(device));
  double ofPass =
      kLaunchesOfPass * info.launchSeconds + 1e-9 * ofChunk * chunks / workers;
  // Grouping pays where a unit has a thread for each key of a group.
  bool suits =
      (scatter != Scatter::InOrder) ==
          (dspk::detail::teamsPerUnit(device) > 1) &&
      (scatter != Scatter::Bytes || info.fastMemoryBytes >= kByteScratch);
  return static_cast<double>(ceilDiv(order.bits, digitBits)) * ofPass *
         (suits ? 1 : kMismatchCost);
}

} // namespace

std::vector<Plan> digitPlans(Device device, Order order, const Pairs &given,
                             const Pairs &sorted) {
  auto planOf = [&](const char *name, Scatter scatter, const Kernel &kernel) {
    return Plan{name,
                secondsOf(device, scatter, order, given),
                {kernels::countDigitsKernel(), kernel},
                [order, scatter](Stream &on, std::span<const View> arrays) {
                  sortByDigits(on, scatter, order, {arrays[0], arrays[1]},
                               {arrays[2], arrays[3]});
                }};
  };
  std::vector plans = {
      planOf("ordered", Scatter::InOrder, kernels::scatterInOrderKernel()),
      planOf("grouped", Scatter::InGroups, kernels::scatterInGroupsKernel()),
      planOf("bytes", Scatter::Bytes, kernels::scatterBytesKernel())};
  const Dims &shape = given.keys.shape();
  if (given.keys.type() == ElementType::I16 && sorted.payloads.empty() &&
      shape[1] <= kLongestCountedRow) {
    double ofRow =
        kCountedRowCost + kCountedKeyCost * static_cast<double>(shape[1]);
    // One thread counts a row, which leaves a unit with teams all but idle.
    int64_t rounds = ceilDiv(shape[0], dspk::detail::countWorkers(device)) *
                     device.info().residentThreads;
    plans.push_back({"counting",
                     1e-9 * ofRow * static_cast<double>(rounds),
                     {kernels::sortByCountingKernel()},
                     [](Stream &on, std::span<const View> arrays) {
                       kernels::sortByCounting(on, arrays[0], arrays[2]);
                     }});
  }
  return plans;
}

} // namespace dspk::primitives::detail
