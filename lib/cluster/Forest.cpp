#include "lib/cluster/Forest.h"

#include "boruvka.dspk.h"
#include "dspk/Compact.h"
#include "dspk/Movement.h"
#include "lib/primitives/Rows.h"
#include "walks.dspk.h"

#include <numbers>
#include <utility>

namespace dspk::cluster::detail {

/// Neighbours that are listed beyond those that the core distance needs. More
/// settle more points without a scan, and make the first pass slower.
static constexpr int64_t kExtraNeighbors = 12;
/// Parents that one launch follows. More saves launches, and lengthens each.
static constexpr int64_t kHops = 32;
/// Lists that would be longer than this are not made. They would cost more
/// memory than a point's other state, and settle few points.
static constexpr int64_t kLongestList = 140;
/// One point in so many walks first, so that the rest need look no farther than
/// what it found. Fewer find worse edges, and more repeat one another's work.
static constexpr int64_t kScouts[] = {509, 23, 1};
/// The points of a first launch of walks, for each unit of the device.
static constexpr int64_t kFirstWalks = 1 << 15;

ShortLists::ShortLists(Stream &stream, const Route &route,
                       const PointSet &points, int64_t count) {
  int64_t length = std::min(count + kExtraNeighbors, points.count());
  if (route.tree() || length > kLongestList)
    length = 0;
  squares = Array(stream, points.type(), {length, points.count()});
  names = Array(stream, ElementType::I32, {length, points.count()});
  int64_t done = 0;
  if (length > 0)
    route.findNearest(length, [&](const Found &found) {
      int64_t first = std::exchange(done, done + found.rows.shape()[0]);
      primitives::transpose(stream, found.values,
                            squares.view().slice(1, first, done));
      primitives::transpose(stream, found.names,
                            names.view().slice(1, first, done));
    });
}

Forest::Forest(Stream &stream, const Route &route, const PointSet &points,
               const ShortLists &lists, const Column &core,
               const ForestOptions &options)
    : stream(stream), tree(route.tree()), points(points.tiles), lists(lists),
      options(options), core(core) {
  if (tree)
    leastCores = tree->enclose(stream, core).lows;
}

/// Tells whether the filter found the edges.
bool Forest::sift(const Tiles &queries, const View &active,
                  std::string_view stage, const View &weights,
                  const View &targets) {
  if (!sifts || !Sieve::suits(points, rows, active.shape()[0], 1))
    return false;
  if (!sieve)
    sieve.emplace(stream, points.pointsOf(0));
  using primitives::detail::gatherUnchecked;
  Array cores = gatherUnchecked(stream, core, active, 0),
        components = gatherUnchecked(stream, component, active, 0);
  sifts = sieve->search(queries.pointsOf(0), weights, targets, stage,
                        options.progress,
                        Sieve::Edges{cores, core, components, component});
  return sifts;
}

void Forest::scan(std::string_view stage) {
  Array mustScan(stream, ElementType::U8, {rows});
  kernels::markScans(stream, component, bound, isSettled, lightest, mustScan,
                     options.prune);
  Array active = primitives::find(stream, mustScan);
  int64_t count = active.view().shape()[0];
  if (count == 0)
    return;
  Tiles queries(stream, points.source, Layout(count), active);
  Pass pass(stream.device(), queries, points);
  Array allWeights(stream, real, {pass.slices(), count}),
      allTargets(stream, ElementType::I32, {pass.slices(), count});
  View weights = allWeights.view().slice(0, 0, 1),
       targets = allTargets.view().slice(0, 0, 1);
  if (!sift(queries, active, stage, weights, targets)) {
    weights = allWeights;
    targets = allTargets;
    pass.run(stream, stage, options.progress, [&](int64_t begin, int64_t end) {
      kernels::scanEdges(stream, queries.points, active, points.points, core,
                         component, weights, targets, pass.span(), begin, end);
    });
  }
  kernels::settleScans(stream, active, weights, targets, component, bound,
                       target, weight, isSettled, lightest);
}

void Forest::walk(std::string_view stage) {
  Bounds roots = tree->enclose(stream, component);
  auto byGroups = [](const View &bounds) { return bounds.select(1, 0); };
  int64_t least = kFirstWalks * dspk::detail::countWorkers(stream.device());
  Array known = make(bitsOf(real));
  for (int64_t step : kScouts) {
    if (options.prune)
      stream.copy(lightest, known);
    else
      kernels::startRound(stream, parent, known, chosen, -1, options.most);
    pace(stream, ceilDiv(rows, step), least, rows, stage,
         step == 1 ? options.progress : nullptr,
         [&](int64_t begin, int64_t end) {
           kernels::walkEdges(
               stream, tree->leaves.tiles, tree->spans, tree->boxes.lows,
               tree->boxes.highs, byGroups(leastCores), byGroups(roots.lows),
               byGroups(roots.highs), core, component, known, bound, target,
               weight, isSettled, lightest, end - begin, begin * step, step);
         });
  }
}

/// Joins components to their nearest, and gives how many fewer there are.
int64_t Forest::join(int64_t round) {
  double turn = std::fmod(static_cast<double>(round) * std::numbers::phi, 1);
  kernels::startRound(stream, component, lightest, chosen,
                      static_cast<int64_t>(turn * static_cast<double>(rows)),
                      options.most);
  kernels::knownEdges(stream, lists.squares, lists.names, core, component,
                      bound, target, weight, isSettled, lightest);
  std::string stage = fmt::format("spanning tree, round {}", round);
  if (tree)
    walk(stage);
  else
    scan(stage);

  Array joined = zeros(stream, ElementType::I32, {});
  kernels::chooseEdges(stream, component, target, weight, lightest, chosen);
  kernels::joinComponents(stream, component, lightest, chosen, parent, edges,
                          lengths, joined);
  int64_t count = download<int32_t>(stream, joined).front();
  for (int64_t longest = count + 1; longest > 1;
       longest = ceilDiv(longest, kHops)) {
    kernels::shortenPaths(stream, parent, component, kHops);
    std::swap(parent, component);
  }
  std::swap(parent, component);
  return count;
}

int64_t Forest::grow() {
  int64_t count = rows;
  for (int64_t round = 1, joined = 1; count > 1 && joined > 0; ++round) {
    joined = join(round);
    count -= joined;
  }
  return count;
}

} // namespace dspk::cluster::detail
