#include "lib/cluster/Route.h"

#include "dspk/Sort.h"
#include "lib/cluster/Sieve.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Unchecked.h"
#include "lib/support/Teams.h"
#include "lists.dspk.h"
#include "radius.dspk.h"
#include "rows_of_pairs.dspk.h"
#include "walks.dspk.h"

#include <cmath>
#include <numeric>

namespace dspk::cluster::detail {

using dspk::detail::bytesOf;
using dspk::detail::countWorkers;
using dspk::detail::workspaceBytes;

// What a tree costs, in the differences of a pass over all pairs: to sort a
// point, to walk down for a query, and for each coordinate and each point of a
// leaf that is visited. It also takes so many more launches.
static constexpr double kSortWork = 1500, kWalkWork = 6000, kLeafWork = 2.5,
                        kLeafPointWork = 16, kTreeLaunches = 60;
/// In up to so many dimensions, a tree always prunes. In more, a few queries
/// try it, if building it costs at most this share of a pass over all pairs.
static constexpr int64_t kFewDimensions = 3, kTrialQueries = 32;
static constexpr double kTrialShare = 0.2;
/// The most queries that a team of a walk takes in turn. More start from a good
/// limit more often, and fill a device later.
static constexpr int64_t kLongestRun = 16;
/// A pool has room for this many lists, and this many entries more. More room
/// is settled less often, and takes more fast memory.
static constexpr int64_t kPooledLists = 3, kSpareEntries = 384;
/// A block of pairs has this many columns for each neighbour, within these
/// bounds. More settle the lists less often, and leave the cache sooner.
static constexpr int64_t kColumnsPerNeighbor = 128, kLeastColumns = 4096,
                         kMostColumns = 32768;
/// Lists up to this length are sorted by counting, which is quadratic but one
/// launch.
static constexpr int64_t kLongestCounted = 256;
/// Lists up to this length are filled by insertion, which spares a pass its
/// block of pairs.
static constexpr int64_t kLongestInserted = 2;

static Array scaleToUnit(Stream &stream, std::string_view call,
                         std::string_view name, const View &x) {
  checkFinite(stream, call, name, x);
  Array units(stream, x.type(), {x.shape()[0], x.shape()[1] + 1});
  kernels::scaleToUnit(stream, x, units);
  return units;
}

PointSet::PointSet(Stream &stream, std::string_view call, std::string_view name,
                   const View &x, Metric metric)
    : metric(metric),
      units(metric == Metric::Cosine ? scaleToUnit(stream, call, name, x)
                                     : Array()),
      tiles(stream, metric == Metric::Cosine ? units.view() : x,
            Layout(x.shape()[0])) {
  tiles.checkFinite(stream, call, name);
}

PointSet::PointSet(Stream &stream, const PointSet &all, const View &rows)
    : metric(all.metric),
      tiles(stream, all.tiles.source, Layout(rows.shape()[0]), rows) {}

const Tree *PointSet::getTree(Stream &stream, bool builds) const {
  std::lock_guard lock(mutex);
  if (builds && !tree) {
    Tree built(stream, points());
    // Other streams may search it next.
    stream.synchronize();
    tree = std::move(built);
  }
  return tree ? &*tree : nullptr;
}

template <typename Real>
static double greatestSquare(double radius) {
  auto square = static_cast<Real>(
      std::min<double>(radius * radius, std::numeric_limits<Real>::max()));
  auto isWithin = [&](Real value) {
    return std::sqrt(double{value}) <= radius;
  };
  while (!isWithin(square))
    square = std::nextafter(square, Real{0});
  for (Real next; std::isfinite(next = std::nextafter(square, INFINITY)) &&
                  isWithin(next);)
    square = next;
  return square;
}

double limitOf(double radius, const PointSet &points) {
  if (points.metric == Metric::Cosine)
    // Opposite points may round to a little more than 2 apart.
    return radius >= 2 ? 8 : 2 * radius;
  return points.type() == ElementType::F32 ? greatestSquare<float>(radius)
                                           : greatestSquare<double>(radius);
}

Array gatherAt(Stream &stream, const View &values, const View &places) {
  using namespace primitives::detail;
  return gatherUnchecked(stream, values,
                         convertIntegers(stream, places, ElementType::I64), 0);
}

/// The teams that keep a device busy.
static int64_t countTeams(Device device) {
  return countWorkers(device) * dspk::detail::teamsPerUnit(device);
}

static Points slicePoints(const Points &points, int64_t begin, int64_t end) {
  return {points.tiles.slice(0, begin / kTile, ceilDiv(end, kTile)),
          end - begin};
}

static int64_t countPoolBlocks(int64_t count) {
  return ceilDiv(kPooledLists * count + kSpareEntries, kTile);
}

Route::Selected::Selected(Stream &stream, ElementType real, int64_t queries,
                          int64_t count)
    : keys(stream, bitsOf(real), {queries, count}),
      names(stream, ElementType::I32, {queries, count}),
      limits(stream, real, {queries}) {}

Route::Route(Stream &stream, const PointSet &references,
             const PointSet &queries, int64_t count, Progress progress)
    : stream(stream), references(references), queries(queries),
      progress(std::move(progress)), ordered(queries.points()) {
  bool isSelf = &queries == &references;
  int64_t dimensions = ordered.dimensions();
  if (references.metric != Metric::InnerProduct &&
      dimensions <= Tree::kMostDimensions && queries.count() > 0) {
    auto seconds = [&](double differences) {
      return estimateSeconds(stream.device(), references.type(), differences);
    };
    auto rows = static_cast<double>(queries.count()),
         columns = static_cast<double>(references.count());
    double sortedPoints =
        (references.getTree(stream, false) ? 0 : columns) + (isSelf ? 0 : rows);
    double pass = seconds(rows * columns *
                          static_cast<double>(dimensions + kSelectionWork)),
           setUp = seconds(kSortWork * sortedPoints) +
                   kTreeLaunches * stream.device().info().launchSeconds;
    bool isSure =
        dimensions <= kFewDimensions && kTile * count < references.count();
    if (setUp / (isSure ? 1 : kTrialShare) + seconds(kWalkWork * rows) < pass)
      if (const Tree *tree = references.getTree(stream, true);
          isSure || treePays(*tree, count))
        chosen = tree;
  }

  if (chosen) {
    const CurveOrder &curve =
        isSelf ? chosen->leaves : sorted.emplace(stream, ordered);
    ordered = curve.points();
    order = curve.names;
  } else {
    order = unsorted.emplace(countUp(stream, queries.count()));
  }
}

bool Route::treePays(const Tree &tree, int64_t count) const {
  int64_t trials = std::min(kTrialQueries, ordered.count);
  std::vector visits = download<int32_t>(
      stream, walk(tree, ordered, ordered.count / trials, false,
                   Selected(stream, references.type(), trials,
                            std::min(count, references.count()))));
  auto dimensions = static_cast<double>(ordered.dimensions());
  double leaves = std::reduce(visits.begin(), visits.end(), 0.0) /
                  static_cast<double>(trials);
  return kWalkWork +
             leaves * kTile * (kLeafWork * dimensions + kLeafPointWork) <
         static_cast<double>(references.count()) *
             (dimensions + kSelectionWork);
}

/// Gives the leaves that each team visited.
Array Route::walk(const Tree &tree, const Points &from, int64_t step,
                  bool wantsLists, const Selected &selected) const {
  int64_t rows = selected.keys.view().shape()[0],
          count = selected.keys.view().shape()[1];
  int64_t run = std::clamp<int64_t>(
      rows / (kLongestRun * countTeams(stream.device())), 1, kLongestRun);
  Array visits(stream, ElementType::I32, {ceilDiv(rows, run)});
  kernels::walkNearest(stream, from.tiles, tree.leaves.tiles, tree.leaves.names,
                       tree.spans, tree.boxes.lows, tree.boxes.highs,
                       tree.firstNames.view().select(1, 0), selected.keys,
                       selected.names, selected.limits, visits, run, step,
                       wantsLists, countPoolBlocks(count));
  return visits;
}

/// Batches are whole tiles, whose lists of `count` fit in a workspace.
void Route::forEachBatch(
    int64_t count,
    const std::function<void(int64_t, const Points &)> &take) const {
  Device device = stream.device();
  int64_t least = ceilDiv(countTeams(device), kTile);
  int64_t most =
      (workspaceBytes(device) / (kTile * bytesOf(references.type(), count)));
  pace(stream, ceilDiv(ordered.count, kTile), kLongestRun * least,
       std::max(most, least), "neighbors", progress,
       [&](int64_t begin, int64_t end) {
         take(begin * kTile, slicePoints(ordered, begin * kTile,
                                         std::min(end * kTile, ordered.count)));
       });
}

/// Measures a batch against all references, a block at a time.
void Route::measure(int64_t first, const Points &batch, int64_t count,
                    const TakeBlock &take) const {
  Device device = stream.device();
  Points all = references.points();
  int64_t room = workspaceBytes(device) / 2 / bytesOf(references.type(), 1),
          fewest =
              std::min(ceilDiv(countTeams(device), kTile) * kTile, batch.count);
  int64_t widest =
      std::max(std::clamp(std::max(kColumnsPerNeighbor * count, room / fewest),
                          kLeastColumns, kMostColumns),
               2 * kTile * countPoolBlocks(count));
  // Even blocks leave none with fewer columns than a list has.
  int64_t allTiles = ceilDiv(all.count, kTile),
          blocks = ceilDiv(all.count, widest),
          tiles = ceilDiv(allTiles, blocks);
  int64_t height = std::min(
      std::max(room / (tiles * kTile * kTile) * kTile, fewest), batch.count);
  int64_t tileRows = std::min(batch.count, kTile);
  Array pairs(stream, references.type(),
              {ceilDiv(height, kTile), tileRows, tiles, kTile});
  const Kernel &kernel = references.metric == Metric::InnerProduct
                             ? kernels::measureProductsKernel()
                             : kernels::measureSquaresKernel();
  for (int64_t row = 0; row < batch.count; row += height)
    for (int64_t block = 0; block < blocks; ++block) {
      int64_t begin = allTiles * block / blocks,
              end = allTiles * (block + 1) / blocks;
      Points from =
                 slicePoints(batch, row, std::min(row + height, batch.count)),
             to = slicePoints(all, begin * kTile,
                              std::min(end * kTile, all.count));
      int64_t fromTiles = from.tiles.shape()[0];
      View part = pairs.view().slice(0, 0, fromTiles).slice(2, 0, end - begin);
      kernel.launch(stream, {from.tiles, to.tiles, part, {"N", to.count}});
      take({first + row, begin * kTile, from, to,
            pairs.view()
                .reshape({ceilDiv(height, kTile) * tileRows, tiles * kTile})
                .slice(0, 0, from.count)
                .slice(1, 0, (end - begin) * kTile)});
    }
}

void Route::select(int64_t count, bool wantsLists,
                   const TakeSelected &take) const {
  forEachBatch(count, [&](int64_t first, const Points &batch) {
    Selected selected(stream, references.type(), batch.count, count);
    if (chosen)
      walk(*chosen, batch, 1, wantsLists, selected);
    else
      measure(0, batch, count, [&](const Block &block) {
        auto own = [&](const View &array) {
          return array.slice(0, block.firstQuery,
                             block.firstQuery + block.queries.count);
        };
        kernels::keepLeast(stream, block.pairs, own(selected.keys),
                           own(selected.names), own(selected.limits),
                           block.firstReference, countPoolBlocks(count));
      });
    take(first, selected);
  });
}

bool Route::prefersLists(int64_t count) const {
  return !chosen && references.metric != Metric::InnerProduct &&
         (Sieve::suits(references.tiles, references.count(), queries.count(),
                       count) ||
          (count <= kLongestInserted &&
           queries.count() >= kTile * countTeams(stream.device())));
}

void Route::findNearest(int64_t count,
                        const std::function<void(const Found &)> &take) const {
  if (prefersLists(count)) {
    Lists lists(stream, queries.tiles, references.tiles, count, progress);
    auto byRows = [&](const View &list) {
      return list.slice(1, 0, queries.count()).transpose();
    };
    take({order, byRows(lists.squares()), byRows(lists.indices())});
    return;
  }
  select(count, true, [&](int64_t first, const Selected &selected) {
    const Dims &shape = selected.keys.view().shape();
    Array values(stream, references.type(), shape),
        names(stream, ElementType::I32, shape);
    if (count <= kLongestCounted) {
      kernels::orderLists(stream, selected.keys, selected.names, values, names);
    } else {
      auto [keys, tied] =
          primitives::sortPairs(stream, selected.keys, selected.names, 1);
      kernels::orderTies(stream, keys, tied, values, names);
    }
    take({order.slice(0, first, first + shape[0]), values, names});
  });
}

void Route::findLimits(int64_t count, const View &limits) const {
  if (prefersLists(count))
    return findNearest(count, [&](const Found &found) {
      stream.copy(found.values.select(1, count - 1), limits);
    });
  select(count, false, [&](int64_t first, const Selected &selected) {
    const View &own = selected.limits;
    stream.copy(own, limits.slice(0, first, first + own.shape()[0]));
  });
}

void Route::forEachBlock(const TakeBlock &take) const {
  Array none(stream, references.type(), {0, 0});
  forEachBatch(1, [&](int64_t first, const Points &batch) {
    if (chosen)
      take({first, 0, batch, chosen->leaves.points(), none});
    else
      measure(first, batch, 1, take);
  });
}

namespace {

/// The tree as the kernels of radius.mlir take it, which is empty if there is
/// none.
struct TreeViews {
  TreeViews(Stream &stream, const Tree *tree, const Points &points)
      : noSpans(stream, ElementType::I32, {0, 2}),
        noBoxes(stream, points.tiles.type(), {0, points.dimensions(), 32}),
        spans(tree ? tree->spans.view() : noSpans.view()),
        lows(tree ? tree->boxes.lows.view() : noBoxes.view()),
        highs(tree ? tree->boxes.highs.view() : noBoxes.view()) {}

  Array noSpans, noBoxes;
  View spans, lows, highs;
};

} // namespace

static View partOf(const View &vector, int64_t first, const Points &points) {
  return vector.slice(0, first, first + points.count);
}

void Route::foldWithin(const Kernel &kernel, double limit, const View &terms,
                       const View &totals, double enough) const {
  TreeViews tree(stream, chosen, ordered);
  Array sortedTerms =
      chosen ? gatherAt(stream, terms, chosen->leaves.names) : Array();
  forEachBlock([&](const Block &block) {
    auto launch = [&](auto most) {
      kernel.launch(stream, {block.queries.tiles,
                             block.references.tiles,
                             tree.spans,
                             tree.lows,
                             tree.highs,
                             block.pairs,
                             partOf(chosen ? sortedTerms.view() : terms,
                                    block.firstReference, block.references),
                             partOf(order, block.firstQuery, block.queries),
                             totals,
                             {"limit", limit},
                             {"enough", most}});
    };
    if (totals.type() == ElementType::I32)
      launch(static_cast<int64_t>(std::min<double>(enough, INT32_MAX)));
    else
      launch(enough);
  });
}

void Route::listWithin(double limit, const View &next, const View &distances,
                       const View &indices) const {
  TreeViews tree(stream, chosen, ordered);
  Column places = countUp(stream, chosen ? 0 : references.count());
  forEachBlock([&](const Block &block) {
    kernels::listWithin(stream, block.queries.tiles, block.references.tiles,
                        tree.spans, tree.lows, tree.highs, block.pairs,
                        partOf(chosen ? chosen->leaves.names : places,
                               block.firstReference, block.references),
                        partOf(order, block.firstQuery, block.queries), next,
                        distances, indices, &queries == &references,
                        static_cast<int64_t>(references.metric), limit);
  });
}

} // namespace dspk::cluster::detail
