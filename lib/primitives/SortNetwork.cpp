// The bitonic sort of sort_network.mlir.

#include "lib/primitives/Rows.h"
#include "lib/primitives/Sorting.h"
#include "lib/support/Teams.h"
#include "sort.dspk.h"
#include "sort_network.dspk.h"

#include <bit>
#include <limits>
#include <utility>

namespace dspk::primitives::detail {
namespace {

using dspk::detail::countWorkers;
using dspk::detail::teamsPerUnit;

/// These are fixed by sort_network.mlir.
constexpr int64_t kVectorBytes = 64, kLeastSlots = 5, kMostSlots = 8;
/// The positions that the codes of F32 zeros and NaNs can hold, and the longest
/// row of any other codes.
constexpr int64_t kLongestFloatRow = (1 << 23) - 1, kLongestRow = 1 << 25;

/// The blocks of a leaf, where one thread sorts a tile. More take fewer passes
/// through the second cache, until a leaf and its spare leave the first.
constexpr int64_t kLeafBlocks = 32;
/// The codes of a tile that threads share, of which each takes a block. More
/// leave less to merge, but fewer tiles then fit in a unit.
constexpr int64_t kSharedTile = 4096;
/// The sequences that one launch merges. More save launches, and cost each code
/// more searches.
constexpr int64_t kMergeWays = 4;

/// What a unit takes for a vector of codes, in nanoseconds: to encode, move and
/// decode it, to sort its block, and for a level across blocks or lanes.
constexpr double kMovingCost = 6, kStageCost = 0.8, kBlockLevelCost = 0.17,
                 kLaneLevelCost = 0.6;
/// Where threads share a tile, each code of a vector takes this part of that.
constexpr double kSharedCodeCost = 0.15, kSharedWideCodeCost = 0.27;
/// What a unit takes for a code: in a merge, and to fetch an element by its
/// position.
constexpr double kMergeCost = 5, kFetchCost = 1;

int64_t log2Above(int64_t count) {
  return std::bit_width(static_cast<uint64_t>(count - 1));
}

/// How rows are cut for sort_runs. Each has `sequences` that are sorted apart
/// and then merged. Those have 2^across runs, of `blocks` times `slots` codes.
struct Cut {
  int64_t sequences = 1, across = 0, blocks = 1, slots = kLeastSlots;
  int64_t runsOfLane = 1, leaf = 1;
  double seconds = std::numeric_limits<double>::infinity();

  int64_t sequenceLength() const { return blocks * slots << across; }
};

/// A tile that `isShared` among threads is short, and longer rows are merged.
Cut cutFor(Device device, bool isShared, const Dims &shape, ElementType word) {
  const DeviceInfo &info = device.info();
  int64_t lanes = kVectorBytes / static_cast<int64_t>(sizeOf(word));
  // Half of the fast memory is left for the spare blocks.
  auto fitting = static_cast<int64_t>(
      std::bit_floor(info.fastMemoryBytes / (2 * kMostSlots * kVectorBytes)));
  int64_t sequences = 1, merges = 0;
  if (isShared) {
    fitting = std::min(fitting, kSharedTile / (kMostSlots * lanes));
    sequences = ceilDiv(shape[1], fitting * kMostSlots * lanes);
    merges = ceilDiv(log2Above(sequences), log2Above(kMergeWays));
  }
  Cut best;
  for (int64_t across = log2Above(lanes); across >= 0; --across) {
    int64_t run = ceilDiv(shape[1], sequences << across);
    int64_t depth = log2Above(ceilDiv(run, kMostSlots));
    Cut cut{sequences, across, int64_t{1} << depth};
    if (cut.blocks > fitting && across < log2Above(lanes))
      break;
    cut.slots = std::max(ceilDiv(run, cut.blocks), kLeastSlots);
    int64_t groups = ceilDiv(shape[0] * sequences << across, lanes);
    cut.runsOfLane = std::clamp<int64_t>(
        (isShared ? fitting : kLeafBlocks) / cut.blocks, 1,
        static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(groups))));
    cut.leaf = cut.runsOfLane * cut.blocks;
    if (!isShared)
      cut.leaf = std::min(cut.leaf, kLeafBlocks);

    int64_t blockLevels = depth * (depth + 1) / 2 + across * depth;
    int64_t laneLevels = (across + 1) * (across + 1) / 2;
    double ofVector = kMovingCost +
                      kStageCost * static_cast<double>(depth + across + 1) +
                      kBlockLevelCost * static_cast<double>(blockLevels) +
                      kLaneLevelCost * static_cast<double>(laneLevels);
    if (isShared)
      ofVector *=
          static_cast<double>(lanes) *
          (word == ElementType::I64 ? kSharedWideCodeCost : kSharedCodeCost);
    int64_t rounds =
        ceilDiv(ceilDiv(groups, cut.runsOfLane), countWorkers(device));
    int64_t vectors = rounds * cut.runsOfLane * cut.blocks * cut.slots;
    int64_t merged = merges * shape[0] * shape[1] / countWorkers(device);
    cut.seconds = static_cast<double>(3 + merges) * info.launchSeconds +
                  1e-9 * (ofVector * static_cast<double>(vectors) +
                          kMergeCost * static_cast<double>(merged));
    if (cut.seconds < best.seconds)
      best = cut;
  }
  return best;
}

/// Sorts the codes that `encode` writes for rows of this shape. The result's
/// rows are longer, and end with padding.
Array sortCodes(Stream &stream, bool isShared, const Dims &shape,
                ElementType word,
                const std::function<void(const View &)> &encode) {
  Cut cut = cutFor(stream.device(), isShared, shape, word);
  Dims padded = {shape[0], cut.sequences * cut.sequenceLength()};
  Array codes(stream, word, padded);
  encode(codes);
  View runs = codes.view().reshape(
      {shape[0] * cut.sequences << cut.across, cut.blocks, cut.slots});
  (word == ElementType::I32 ? kernels::sortRuns32 : kernels::sortRuns64)(
      stream, runs, cut.runsOfLane, cut.leaf, cut.across);
  for (int64_t length = cut.sequenceLength(); length < padded[1];
       length *= kMergeWays) {
    Array merged(stream, word, padded);
    kernels::mergeSequences(stream, codes, merged, length,
                            std::min(kMergeWays, ceilDiv(padded[1], length)));
    codes = std::move(merged);
  }
  return codes;
}

void sortKeys(Stream &stream, bool isShared, Order order, const View &keys,
              const View &sorted) {
  if (keys.type() == ElementType::I16) {
    Array codes =
        sortCodes(stream, isShared, keys.shape(), ElementType::I32,
                  [&](const View &into) { widenHalves(stream, keys, into); });
    return kernels::upperHalves(
        stream, codes.view().slice(1, 0, keys.shape()[1]), sorted);
  }
  Array codes = sortCodes(stream, isShared, keys.shape(), keys.type(),
                          [&](const View &into) {
                            kernels::encodeKeys(stream, keys, into, order.kind);
                          });
  kernels::decodeKeys(stream, codes.view().slice(1, 0, keys.shape()[1]), keys,
                      sorted, order.kind);
}

/// The bits of the keys by which one round orders, as encode_places takes them.
struct Round {
  ElementType word;
  int64_t lift, toggle, mask;
};

/// If a code cannot hold a key and its position, the keys' lower halves go
/// first, and their upper halves second.
std::vector<Round> roundsFor(Order order, const View &keys) {
  int64_t needed = order.bits + log2Above(keys.shape()[1]);
  constexpr int64_t kSign = std::numeric_limits<int64_t>::min(),
                    kLowerHalf = 0xFFFFFFFF;
  if (needed > 64)
    return {{ElementType::I64, 32, kSign, kLowerHalf},
            {ElementType::I64, 0, 0, kLowerHalf}};
  int64_t width = needed > 32 ? 64 : 32, lift = width - order.bits;
  bool hasSign = std::cmp_equal(order.bits, 8 * sizeOf(keys.type()));
  return {{needed > 32 ? ElementType::I64 : ElementType::I32, lift,
           hasSign ? 0 : kSign >> (64 - width),
           static_cast<int64_t>((uint64_t{1} << lift) - 1)}};
}

void sortInRound(Stream &stream, bool isShared, Order order, const Round &round,
                 const Pairs &given, const Pairs &sorted) {
  const Dims &shape = given.keys.shape();
  Array codes =
      sortCodes(stream, isShared, shape, round.word, [&](const View &into) {
        kernels::encodePlaces(stream, given.keys, into, order.kind, round.lift,
                              round.toggle, round.mask);
      });
  for (auto part : {&Pairs::keys, &Pairs::payloads})
    if (!(sorted.*part).empty())
      kernels::followCodes(stream, codes.view().slice(1, 0, shape[1]),
                           given.*part, sorted.*part, round.mask);
}

void sortByNetwork(Stream &stream, bool isShared, Order order,
                   const Pairs &given, const Pairs &sorted) {
  if (sorted.payloads.empty())
    return sortKeys(stream, isShared, order, given.keys, sorted.keys);
  std::vector rounds = roundsFor(order, given.keys);
  if (rounds.size() == 1)
    return sortInRound(stream, isShared, order, rounds[0], given, sorted);
  Array keys(stream, given.keys.type(), given.keys.shape());
  Array payloads(stream, sorted.payloads.type(), given.keys.shape());
  sortInRound(stream, isShared, order, rounds[0], given, {keys, payloads});
  sortInRound(stream, isShared, order, rounds[1], {keys, payloads}, sorted);
}

Plan planOf(Device device, bool isShared, Order order, const Pairs &given,
            const Pairs &sorted) {
  const Dims &shape = given.keys.shape();
  double seconds = 0;
  if (sorted.payloads.empty())
    seconds = cutFor(device, isShared, shape,
                     order.bits > 32 ? ElementType::I64 : ElementType::I32)
                  .seconds;
  else
    for (const Round &round : roundsFor(order, given.keys))
      seconds += cutFor(device, isShared, shape, round.word).seconds +
                 1e-9 * kFetchCost *
                     static_cast<double>(given.keys.elementCount()) /
                     static_cast<double>(countWorkers(device));
  return {isShared ? "merged" : "network",
          seconds *
              (isShared == (teamsPerUnit(device) > 1) ? 1 : kMismatchCost),
          {kernels::sortRuns32Kernel(), kernels::sortRuns64Kernel(),
           kernels::mergeSequencesKernel()},
          [isShared, order](Stream &on, std::span<const View> arrays) {
            sortByNetwork(on, isShared, order, {arrays[0], arrays[1]},
                          {arrays[2], arrays[3]});
          }};
}

} // namespace

void widenHalves(Stream &stream, const View &keys, const View &words) {
  kernels::encodePlaces(stream, keys, words, Order::kSigned, kHalfBits, 0, 0);
}

std::vector<Plan> networkPlans(Device device, Order order, const Pairs &given,
                               const Pairs &sorted) {
  int64_t length = given.keys.shape()[1];
  bool isFloatAlone = order.kind == Order::kFloat && order.bits == 32 &&
                      sorted.payloads.empty();
  if (length > (isFloatAlone ? kLongestFloatRow : kLongestRow))
    return {};
  bool hasTeams = teamsPerUnit(device) > 1;
  std::vector<Plan> plans;
  plans.push_back(planOf(device, hasTeams, order, given, sorted));
  // Merging also shares one row among a CPU's cores.
  if (!hasTeams && length > kSharedTile)
    plans.push_back(planOf(device, /*isShared=*/true, order, given, sorted));
  return plans;
}

} // namespace dspk::primitives::detail
