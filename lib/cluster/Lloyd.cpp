// Most iterations move only the points that change their label from one sum to
// another. What that loses to rounding stays in the sums, so the last update
// sums all points afresh. With weights each does, since the sums of light
// points would not survive the passing of a heavy one.

#include "lib/cluster/Lloyd.h"

#include "dspk/Reduce.h"
#include "lib/support/Arrange.h"
#include "lib/support/Teams.h"
#include "lloyd.dspk.h"

#include <bit>
#include <numeric>

namespace dspk::cluster::detail {

using dspk::detail::countWorkers;
using primitives::Reduction;

/// The tiles, times the parts of the centres, that the scratch of a team holds.
static constexpr int64_t kUnits = 16;
/// Threads that share a tile share its loads too. More of them leave a group
/// fewer points to skip.
static constexpr int64_t kUsualParts = 4, kGroupsPerWorker = 4;
/// What it costs to gather a coordinate, to read one in place, and to fetch a
/// point from memory, in differences that could be taken meanwhile.
static constexpr int64_t kGatherCost = 32, kReadCost = 8, kMissCost = 1000;
/// Slack costs more than it saves, unless at least 1 / so many of the points
/// are worth gathering.
static constexpr int64_t kRarestGathering = 6;
/// With this many differences a point, too few points take a launch of their
/// own to compare. It fills a device this many times over.
static constexpr int64_t kLeastWorkForRuns = 4096, kFills = 8;
/// Teams that run at once add to copies of the sums, up to so many elements.
/// More collide less, and take longer to add up.
static constexpr int64_t kCopiedSums = 1 << 14, kMaxCopies = 128;
/// A group's own sums may have so many rows for each of its points. More take
/// more memory, and longer to add up.
static constexpr int64_t kOwnSumsPerPoint = 1;
/// The points that one thread sums. Fewer round less and use more threads, but
/// each chunk has sums for all centres, which must be cleared and added.
static constexpr int64_t kMinChunk = 32, kUsualChunk = 1024,
                         kChunkPerCenter = 8;
/// The host asks whether the run has ended after so many iterations, or after
/// so many differences a worker. More save waits, and waste idle launches.
static constexpr int64_t kIterationsPerLook = 12, kWorkPerLook = 1 << 24;

Lloyd::Grouping::Grouping(Device device, const Sample &points, int64_t count) {
  int64_t teams = dspk::detail::teamsPerUnit(device),
          groups = kGroupsPerWorker * countWorkers(device);
  int64_t quads = ceilDiv(count, kQuad), all = ceilDiv(points.count(), kTile),
          work = count * points.dimensions();
  bool hasThreads = teams > 1;
  if (work >= kLeastWorkForRuns &&
      all < groups * std::min(teams, kUsualParts)) {
    runs = ceilDiv(kFills * dspk::detail::countLanes(device), points.count());
    runs = ceilDiv(quads, ceilDiv(quads, runs));
  } else {
    parts = hasThreads ? std::min(quads, kUnits) : 1;
    tiles = std::clamp(all / groups, hasThreads ? kUnits / parts : 1,
                       kUnits / std::min(parts, kUsualParts));
    int64_t inPlace = work + kReadCost * points.dimensions(),
            gathering = work + kGatherCost * points.dimensions() + kMissCost;
    if (inPlace * kRarestGathering >= gathering)
      gathered = tiles * inPlace / gathering;
  }
  int64_t lanes = ceilDiv(int64_t{device.info().vectorLanes} * 4,
                          dspk::detail::bytesOf(points.type(), 1));
  width = lanes * ceilDiv(points.dimensions() + 1, lanes);
  // A core adds whole vectors to its own sums, but single numbers to shared
  // ones.
  hasOwnSums = !hasThreads && count <= kOwnSumsPerPoint * kTile * tiles;
  copies = ceilDiv(all, tiles);
  if (!hasOwnSums)
    copies = std::clamp(kCopiedSums / (count * width), int64_t{1},
                        std::min(kMaxCopies, copies));
}

Lloyd::Lloyd(Stream &stream, const Sample &points, const View &initial)
    : stream(stream), points(points), count(initial.shape()[0]),
      grouping(stream.device(), points, count),
      rows(withDenseRows(stream, points.source, storage)),
      centers(stream, points.type(), initial.shape()),
      quads(stream, points.type(),
            {ceilDiv(count, kQuad), kQuad * points.dimensions()}),
      steps(stream, points.type(), {count}),
      sums(zeros(stream, points.type(),
                 {grouping.copies, count, grouping.width})),
      marks(zeros(stream, ElementType::I32, {2})),
      labels(stream, ElementType::I32, {points.count()}),
      slack(stream, points.type(), {points.count()}) {
  dspk::detail::arrange(stream, initial, centers);
  // Without members the centres stay, and only fill the quads.
  move(0, false);
  assign(0, 0, false);
}

void Lloyd::assign(int64_t iteration, double settled, bool updatesSums) {
  int64_t step = rowsPerLaunch(stream.device(), count * points.dimensions(),
                               kTile * grouping.tiles);
  for (int64_t begin = 0; begin < points.count(); begin += step) {
    int64_t end = std::min(begin + step, points.count());
    View tiles =
        points.tiles.view().slice(0, begin / kTile, ceilDiv(end, kTile));
    int64_t size = kTile * grouping.tiles;
    View none = sums.view().slice(0, 0, 0), shared = none, own = none;
    if (updatesSums && grouping.hasOwnSums)
      own = sums.view().slice(0, begin / size, ceilDiv(end, size));
    else if (updatesSums)
      shared = sums;
    Dims shape{grouping.runs, kTile * tiles.shape()[0]};
    Array squares(stream, points.type(), shape),
        winners(stream, ElementType::I32, shape);
    if (grouping.runs > 0)
      kernels::rankCenters(stream, tiles, quads, marks, squares, winners,
                           iteration);
    kernels::assignPoints(
        stream, rows.slice(0, begin, end), tiles, centers, quads, steps,
        squares, winners, labels.view().slice(0, begin, end),
        slack.view().slice(0, begin, end), shared, own, marks, grouping.tiles,
        grouping.gathered, grouping.parts, iteration, settled);
  }
}

Array Lloyd::sumMembers() {
  int64_t width = grouping.width;
  int64_t chunk = std::clamp(points.count() * width /
                                 dspk::detail::countLanes(stream.device()),
                             std::max(kMinChunk, count),
                             std::max(kUsualChunk, kChunkPerCenter * count));
  int64_t chunks = ceilDiv(points.count(), chunk);
  Array squares(stream, points.type(), {chunks, width});
  stream.zero(sums);
  if (chunks == 1) {
    kernels::sumMembers(stream, rows, points.weights, labels, centers,
                        sums.view().slice(0, 0, 1), squares, chunk);
    return squares;
  }
  Array parts = zeros(stream, points.type(), {chunks, count, width});
  kernels::sumMembers(stream, rows, points.weights, labels, centers, parts,
                      squares, chunk);
  primitives::reduce(stream, Reduction::Sum,
                     parts.view().reshape({chunks, count * width}),
                     sums.view().select(0, 0).reshape({count * width}));
  return squares;
}

void Lloyd::move(int64_t iteration, bool addsStep) {
  kernels::moveCenters(stream, sums, centers, quads, steps, marks, iteration,
                       addsStep);
}

int64_t Lloyd::iterate(int64_t most, double settled,
                       const std::function<void(int64_t done)> &report) {
  auto countIterations = [&] {
    return int64_t{download<int32_t>(stream, marks).front()} + 1;
  };
  int64_t work = points.count() * points.dimensions() * count;
  int64_t interval =
      report ? 1
             : std::clamp(kWorkPerLook * countWorkers(stream.device()) / work,
                          int64_t{1}, kIterationsPerLook);
  sumMembers();
  move(0, false);
  for (int64_t done = 1; done < most; ++done) {
    assign(done, settled, !points.isWeighted());
    if (done % interval == 0 && countIterations() <= done)
      break;
    if (points.isWeighted())
      sumMembers();
    move(done, false);
    if (report)
      report(done);
  }
  int64_t iterations = countIterations();
  if (iterations > 1 && !points.isWeighted()) {
    sumMembers();
    move(0, true);
  }
  assign(iterations, -1, false);
  return iterations;
}

Lloyd::Summary Lloyd::summarize() {
  Array squares = sumMembers();
  Array inertia = primitives::reduce(
      stream, Reduction::Sum,
      squares.view().reshape({squares.view().elementCount()}));
  return {downloadReals(
              stream, sums.view().select(0, 0).select(1, points.dimensions())),
          downloadReals(stream, inertia).front()};
}

} // namespace dspk::cluster::detail
