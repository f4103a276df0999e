// Both ways to seed draw the same random numbers, and neither waits for the
// device between rounds.

#include "lib/cluster/PlusPlus.h"

#include "lib/cluster/Seeding.h"
#include "plusplus.dspk.h"
#include "runtime/support/Diagnostics.h"

#include <bit>
#include <cmath>

namespace dspk::cluster::detail {

/// These are fixed by the scratch of seed_few.
static constexpr int64_t kFewPoints = 2048, kFewTrials = 16;
/// All pairs may be this many times as many as the rounds would compare. More
/// saves a GPU more launches, and costs a CPU more.
static constexpr int64_t kPairsPerDifference = 2;
/// The differences that each lane could take while a round is being launched.
/// All pairs may cost no more than those launches.
static constexpr int64_t kWorkPerRound = 1 << 12;
/// Candidates beyond the points' number can only repeat.
static constexpr int64_t kSpareTrials = 100;
/// A draw scans the sums of all spans and the points of one, which is least if
/// both are as many. But a device needs so many spans for each of its workers.
static constexpr int64_t kSpansPerWorker = 16;

/// One team takes all rounds, from the squares of all pairs.
static void seedFew(Stream &stream, const Sample &points, int64_t trials,
                    int64_t key, const View &seeds) {
  Array storage;
  View rows = withDenseRows(stream, points.source, storage);
  Array squares(stream, points.type(), {points.count(), points.count()});
  kernels::pairSquares(stream, rows, rows, squares);
  kernels::seedFew(stream, squares, seeds, trials, key);
}

static void seedInRounds(Stream &stream, const Sample &points, int64_t trials,
                         int64_t key, const View &seeds,
                         const Progress &progress) {
  int64_t tiles = ceilDiv(points.count(), kTile), rounds = seeds.shape()[0],
          quads = ceilDiv(trials, kQuad), slots = kQuad * quads;
  int64_t span =
      std::min(ceilDiv(std::llround(std::sqrt(tiles * kTile)), kTile),
               ceilDiv(tiles, kSpansPerWorker *
                                  dspk::detail::countWorkers(stream.device())));
  // Each round reads one half of these, and writes the other.
  Array residuals(stream, points.type(), {2, slots, tiles * kTile});
  Array drawn(stream, ElementType::I32, {2, slots});
  Array sums(stream, points.type(), {slots, ceilDiv(tiles, span)});
  Array candidates(stream, points.type(), {quads, kQuad * points.dimensions()});
  Array winner = zeros(stream, ElementType::I32, {});
  int64_t interval = rowsPerLaunch(
      stream.device(), points.count() * points.dimensions() * slots, 1);

  for (int64_t round = -1; round < rounds; ++round) {
    auto now = [&](const View &pair) { return pair.select(0, round & 1); };
    auto other = [&](const View &pair) { return pair.select(0, ~round & 1); };
    // Until there is a seed, there is one candidate.
    int64_t tried = round > 0 ? quads : 1;
    kernels::trySeeds(stream, points.tiles, points.weights,
                      candidates.view().slice(0, 0, tried),
                      other(residuals).slice(0, 0, kQuad * tried), winner,
                      now(residuals).slice(0, 0, kQuad * tried),
                      sums.view().slice(0, 0, kQuad * tried), points.count(),
                      span, round);
    kernels::drawSeeds(stream, points.tiles, now(residuals), sums, now(drawn),
                       other(drawn), candidates, winner,
                       seeds.select(0, std::max<int64_t>(round, 0)), trials,
                       span, round, key);
    if (round > 0 && round % interval == 0) {
      stream.synchronize();
      if (progress)
        progress("seeding", round + 1, rounds);
    }
  }
}

Array pickSeeds(Stream &stream, const Sample &points, int64_t clusters,
                const SeedOptions &options) {
  int64_t trials =
      options.trials.value_or(2 + static_cast<int64_t>(std::log(clusters)));
  if (trials < 1 || trials > points.count() + kSpareTrials)
    dspk::detail::reject("k-means++ cannot try {} candidates a seed", trials);
  auto key = std::bit_cast<int64_t>(deriveKey(options.seed, 0));
  Array seeds(stream, ElementType::I64, {clusters});
  if (!points.isWeighted() && trials <= kFewTrials &&
      points.count() <=
          std::min(kFewPoints, kPairsPerDifference * clusters * trials) &&
      points.count() * points.count() * points.dimensions() <=
          clusters * kWorkPerRound * dspk::detail::countLanes(stream.device()))
    seedFew(stream, points, trials, key, seeds);
  else
    seedInRounds(stream, points, trials, key, seeds, options.progress);
  std::vector rows = download<int64_t>(stream, seeds);
  return std::erase(rows, -1) == 0 ? std::move(seeds) : upload(stream, rows);
}

} // namespace dspk::cluster::detail
