#include "lib/cluster/Seeding.h"

#include "seeding.dspk.h"

#include <bit>
#include <random>

namespace dspk::cluster::detail {

/// Differences between reports of progress, each of which waits for the device.
static constexpr int64_t kWorkPerReport = int64_t{1} << 32;

/// These are fixed by the scratch of seed_few.
static constexpr int64_t kFewPoints = 2048, kFewTrials = 16;
/// All pairs may be this many times as many as the rounds would compare. More
/// saves a GPU more launches, and costs a CPU more. It is the same for both, so
/// that they draw alike.
static constexpr int64_t kPairsPerDifference = 2;

uint64_t deriveKey(uint64_t seed, int64_t counter) {
  std::seed_seq sequence{seed & UINT32_MAX, seed >> 32,
                         static_cast<uint64_t>(counter)};
  std::array<uint32_t, 2> words{};
  sequence.generate(words.begin(), words.end());
  return std::bit_cast<uint64_t>(words);
}

bool suitsFew(int64_t points, int64_t rounds, int64_t trials) {
  return points <= kFewPoints && trials <= kFewTrials &&
         points <= kPairsPerDifference * rounds * trials;
}

Array seedFew(Stream &stream, const View &points, const SeedingRule &rule) {
  Array squares(stream, points.type(), {points.shape()[0], points.shape()[0]});
  kernels::pairSquares(stream, points, points, squares);
  Array rows(stream, ElementType::I64, {rule.rounds});
  kernels::seedFew(stream, squares, rows, rule.trials.value_or(1),
                   std::bit_cast<int64_t>(deriveKey(rule.seed, 0)));
  return rows;
}

Seeding seed(Stream &stream, const Tiles &points, const SeedingRule &rule,
             const Progress &progress) {
  ElementType type = points.source.type();
  int64_t problems = points.problems.view().shape()[0],
          candidates = rule.trials.value_or(kDistinctCandidates);
  Seeding result{Array::copyOf(stream, View::of(std::vector<int64_t>(
                                                    rule.rounds * problems, -1))
                                           .reshape({rule.rounds, problems})),
                 zeros(stream, ElementType::I32, {points.slots()})};
  // Entry 0 of each belongs to the round before the first.
  Array drawn =
      zeros(stream, ElementType::I64, {rule.rounds + 2, problems, candidates});
  Array gains =
      zeros(stream, ElementType::I64, {rule.rounds + 1, problems, candidates});
  Array largest = zeros(stream, bitsOf(type), {rule.rounds + 2, problems});
  Array residuals = zeros(stream, type, {points.count(), kTile});
  Array times(stream, ElementType::I32,
              {rule.trials ? 0 : points.count(), kTile});
  View labels = result.labels.view().reshape({points.count(), kTile});

  int64_t work = 0;
  for (int64_t round = -1; round < rule.rounds; ++round) {
    auto now = [&](const View &array) { return array.select(0, round + 1); };
    auto next = [&](const View &array) { return array.select(0, round + 2); };
    // Without an origin there is nothing to gain yet, and any candidate will
    // do.
    if (round > 0 || (round == 0 && rule.fromOrigin))
      kernels::seedGains(stream, points.source, points.points, points.tiles,
                         residuals, now(drawn), now(largest), now(gains));
    auto key = std::bit_cast<int64_t>(deriveKey(rule.seed, round + 1));
    kernels::takeSeed(
        stream, points.source, points.points, points.tiles, points.problems,
        now(drawn), now(gains), residuals, labels,
        result.rows.view().select(0, std::max<int64_t>(round, 0)), next(drawn),
        next(largest), round, rule.trials.value_or(0), rule.fromOrigin, key);
    if (!rule.trials) {
      kernels::timeArrivals(stream, points.tiles, points.problems, residuals,
                            times, key);
      kernels::drawDistinct(stream, points.tiles, points.problems,
                            times.view().reshape({points.slots()}),
                            next(drawn));
    }

    work += points.slots() * points.dimensions() * candidates;
    if (progress && work >= kWorkPerReport) {
      work = 0;
      stream.synchronize();
      progress("seeding", round + 1, rule.rounds);
    }
  }
  return result;
}

} // namespace dspk::cluster::detail
