#include "lib/cluster/Route.h"

#include "dspk/Sort.h"
#include "lib/cluster/Sieve.h"
#include "lib/support/Teams.h"
#include "lists.dspk.h"
#include "rows_of_pairs.dspk.h"
#include "walks.dspk.h"

#include <cmath>
#include <numeric>

namespace dspk::cluster::detail {

using dspk::detail::bytesOf;
using dspk::detail::countTeams;
using dspk::detail::workspaceBytes;

/// What a tree costs, in the differences of a pass over all pairs: to sort a
/// point, and for each coordinate and each point of a leaf that is visited. It
/// also takes so many more launches.
static constexpr double kSortWork = 1500, kLeafWork = 2.5, kLeafPointWork = 16,
                        kTreeLaunches = 60;
/// How many times as dear a leaf is where threads share it, and wait for each
/// other at each.
static constexpr double kSharedLeafCost = 4;
/// A trial's query gives up at this many times the leaves that would pay. More
/// judges uneven data better, and wastes more where a tree does not help.
static constexpr double kTrialPatience = 1.5;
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
/// Lists up to this length are sorted by counting, which is quadratic but one
/// launch.
static constexpr int64_t kLongestCounted = 256;
/// Lists up to this length, in up to so many dimensions, are filled by
/// insertion. That spares a pass its block of pairs, and measures them more
/// slowly.
static constexpr int64_t kLongestInserted = 2, kWidestInserted = 32;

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
    if (setUp / (isSure ? 1 : kTrialShare) < pass)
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
  auto dimensions = static_cast<double>(ordered.dimensions());
  double leafWork =
      kTile * (kLeafWork * dimensions + kLeafPointWork) *
      (dspk::detail::teamsPerUnit(stream.device()) > 1 ? kSharedLeafCost : 1);
  double affordable = static_cast<double>(references.count()) *
                      (dimensions + kSelectionWork) / leafWork;
  int64_t trials = std::min(kTrialQueries, ordered.count);
  std::vector visits = download<int32_t>(
      stream,
      walk(tree, ordered,
           Selected(stream, references.type(), trials,
                    std::min(count, references.count())),
           {.step = ordered.count / trials,
            .wantsLists = false,
            .mostLeaves = std::llround(kTrialPatience * affordable) + 1}));
  return std::reduce(visits.begin(), visits.end(), 0.0) <
         affordable * static_cast<double>(trials);
}

/// Gives the leaves that each team visited.
Array Route::walk(const Tree &tree, const Points &from,
                  const Selected &selected, const WalkOptions &options) const {
  int64_t rows = selected.keys.view().shape()[0],
          count = selected.keys.view().shape()[1];
  int64_t run = std::clamp<int64_t>(
      rows / (kLongestRun * countTeams(stream.device())), 1, kLongestRun);
  Array visits(stream, ElementType::I32, {ceilDiv(rows, run)});
  kernels::walkNearest(
      stream, from.tiles, tree.leaves.tiles, tree.leaves.names, tree.spans,
      tree.boxes.lows, tree.boxes.highs, tree.firstNames.view().select(1, 0),
      selected.keys, selected.names, selected.limits, visits, run, options.step,
      options.wantsLists, options.mostLeaves, countPoolBlocks(count));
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
         take(begin * kTile,
              ordered.slice(begin * kTile,
                            std::min(end * kTile, ordered.count)));
       });
}

void Route::select(int64_t count, bool wantsLists,
                   const TakeSelected &take) const {
  forEachBatch(count, [&](int64_t first, const Points &batch) {
    Selected selected(stream, references.type(), batch.count, count);
    if (chosen)
      walk(*chosen, batch, selected, {.wantsLists = wantsLists});
    else
      detail::forEachStrip(
          stream, references, 0, batch, count, [&](const Strip &strip) {
            auto own = [&](const View &array) {
              return array.slice(0, strip.firstQuery,
                                 strip.firstQuery + strip.queries);
            };
            strip.forEachBlock([&](const Block &block) {
              kernels::keepLeast(stream, block.pairs, own(selected.keys),
                                 own(selected.names), own(selected.limits),
                                 block.firstReference, countPoolBlocks(count));
            });
          });
    take(first, selected);
  });
}

bool Route::prefersLists(int64_t count) const {
  return !chosen && references.metric != Metric::InnerProduct &&
         (Sieve::suits(references.tiles, references.count(), queries.count(),
                       count) ||
          (count <= kLongestInserted &&
           ordered.dimensions() <= kWidestInserted &&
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

} // namespace dspk::cluster::detail
