#include "lib/cluster/Tree.h"

#include "lib/cluster/Search.h"
#include "lib/primitives/Unchecked.h"
#include "tree.dspk.h"

#include <bit>
#include <cmath>

namespace dspk::cluster::detail {

/// The curve has 2 to this power as many cells as there are points. More parts
/// dense regions better, and lengthens the sort.
static constexpr int64_t kSpareBits = 4;
/// A run of so many tiles in one cell is sorted again, on a curve of its own.
/// Fewer gives tighter boxes beside outliers, and takes more launches.
static constexpr int64_t kLongRun = 12;
/// That takes about so many launches, and saves about so many differences for
/// each pair of the run. Where launches are dear, a run must be long enough to
/// repay them.
static constexpr double kSortLaunches = 30, kSavedPerPair = 100;
/// From this depth on, a run that its own curve does not part is taken to be of
/// copies. More gets past outliers of more magnitudes, and sorts copies again.
static constexpr int kMostUnparted = 3;

namespace {

struct Span {
  int32_t firstGroup, nodes;
};

} // namespace

/// From the leaves' level up to the root's, which is never the same.
static std::vector<Span> listLevels(int64_t points) {
  std::vector<Span> levels = {
      {0, static_cast<int32_t>(ceilDiv(points, kTile))}};
  do {
    auto groups = static_cast<int32_t>(ceilDiv(levels.back().nodes, kFanOut));
    levels.push_back({levels.back().firstGroup + groups, groups});
  } while (levels.back().nodes > 1);
  return levels;
}

/// `values` is [T, C, 64].
static Bounds encloseAll(Stream &stream, const View &values, int64_t points) {
  std::vector levels = listLevels(points);
  Dims shape = {levels.back().firstGroup + 1, values.shape()[1], kFanOut};
  Bounds bounds{Array(stream, values.type(), shape),
                Array(stream, values.type(), shape)};
  View lows = values, highs = values;
  int64_t members = points;
  for (auto [first, nodes] : levels) {
    int64_t end = first + ceilDiv(nodes, kFanOut);
    View least = bounds.lows.view().slice(0, first, end),
         most = bounds.highs.view().slice(0, first, end);
    kernels::enclose(stream, lows, highs, least, most, members);
    std::tie(lows, highs, members) = std::tuple(least, most, nodes);
  }
  return bounds;
}

static Bounds enclosePoints(Stream &stream, const Points &points) {
  return encloseAll(stream,
                    points.tiles.reshape(
                        {points.tiles.shape()[0], points.dimensions(), kTile}),
                    points.count);
}

Column countUp(Stream &stream, int64_t count) {
  Column names(stream, ElementType::I32, count);
  kernels::countUp(stream, names, 0, 1);
  return names;
}

Array filled(Stream &stream, int64_t count, int32_t value) {
  Array copies(stream, ElementType::I32, {count});
  kernels::countUp(stream, copies, value, 0);
  return copies;
}

static void sortAlongCurve(Stream &stream, const Points &points,
                           const View &names, const View &sorted,
                           const View &sortedNames, int depth = 0) {
  int64_t count = points.count, tiles = ceilDiv(count, kTile),
          dimensions = points.dimensions();
  int64_t halvings = std::min(
      ceilDiv(std::bit_width(static_cast<uint64_t>(count)) + kSpareBits,
              dimensions),
      Tree::kMostDimensions / dimensions);
  Bounds boxes = enclosePoints(stream, points);
  auto ofRoot = [](const View &bounds) {
    return bounds.select(0, bounds.shape()[0] - 1).select(1, 0);
  };
  Column keys(stream, ElementType::U32, count);
  kernels::curveKeys(stream, points.tiles, ofRoot(boxes.lows),
                     ofRoot(boxes.highs), keys.tiles().select(1, 0), halvings);
  Array order(stream, ElementType::I64, {1, count});
  primitives::detail::argsortRows(stream, keys.view().reshape({1, count}),
                                  halvings * dimensions, order);
  Array firstKeys(stream, ElementType::U32, {tiles});
  kernels::reorderPoints(stream, points.tiles, names, keys,
                         order.view().select(0, 0), sorted, sortedNames,
                         firstKeys);
  double repaidPairs =
      kSortLaunches * stream.device().info().launchSeconds /
      estimateSeconds(stream.device(), ElementType::F32, kSavedPerPair);
  int64_t longRun =
      std::max<int64_t>(kLongRun, std::llround(std::sqrt(repaidPairs)) / kTile);
  if (tiles <= longRun)
    return;

  // Outliers, or clusters far apart, leave most cells empty and crowd a few.
  std::vector cells = download<uint32_t>(stream, firstKeys);
  if (depth >= kMostUnparted && cells.front() == cells.back())
    return;
  for (auto run = cells.begin(); run != cells.end();) {
    int64_t begin = run - cells.begin();
    run = std::upper_bound(run, cells.end(), *run);
    // The last tile that starts in the cell may leave it.
    int64_t end = run - cells.begin() - 1;
    if (end - begin < longRun)
      continue;
    View part = sorted.slice(0, begin, end),
         partNames = sortedNames.slice(0, begin * kTile, end * kTile);
    sortAlongCurve(stream, {Array::copyOf(stream, part), (end - begin) * kTile},
                   Array::copyOf(stream, partNames), part, partNames,
                   depth + 1);
  }
}

CurveOrder::CurveOrder(Stream &stream, const Points &given)
    : tiles(stream, given.tiles.type(), given.tiles.shape()),
      names(stream, ElementType::I32, given.count) {
  sortAlongCurve(stream, given, countUp(stream, given.count), tiles, names);
}

Tree::Tree(Stream &stream, const Points &points)
    : leaves(stream, points), boxes(enclosePoints(stream, leaves.points())),
      firstNames(enclose(stream, leaves.names).lows) {
  std::vector levels = listLevels(points.count);
  spans = Array::copyOf(
      stream, View(levels.data(), ElementType::I32, {std::ssize(levels), 2}));
}

Bounds Tree::enclose(Stream &stream, const Column &values) const {
  return encloseAll(stream, values.tiles(), values.view().shape()[0]);
}

} // namespace dspk::cluster::detail
