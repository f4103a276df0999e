// DBSCAN, whose clusters are the trees of a spanning forest of the core points.
// No neighbourhood is ever listed.

#include "density.dspk.h"
#include "dspk/Compact.h"
#include "dspk/Reduce.h"
#include "dspk/Scan.h"
#include "lib/cluster/Forest.h"
#include "radius.dspk.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::cluster {

using namespace detail;
using dspk::detail::reject;

static constexpr std::string_view kCall = "dbscan";
/// Lists serve to find the core points if they need at most so many entries.
static constexpr int64_t kMostListed = 128;

static void checkOptions(const View &points, const DbscanOptions &options) {
  checkPoints(kCall, "points", points);
  if (points.shape()[0] == 0)
    reject("{}: there are no points", kCall);
  if (!(options.radius > 0))
    reject("{}: the radius is {}, but must be positive", kCall, options.radius);
  if (options.minSamples < 1)
    reject("{}: a core point needs at least 1 sample, not {}", kCall,
           options.minSamples);
  if (options.metric == Metric::InnerProduct)
    reject("{}: the inner product is no distance, and has no radius", kCall);
  if (options.weights)
    dspk::detail::checkArray(kCall, "weights", *options.weights, points.type(),
                             {points.shape()[0]});
}

/// The neighbours or the weight within the limit of each point, as far as is
/// needed to tell whether there is enough.
static Array sumNeighbors(Stream &stream, const Route &route,
                          const PointSet &points, const ShortLists &lists,
                          double limit, const DbscanOptions &options) {
  int64_t rows = points.count();
  auto enough = static_cast<double>(options.minSamples);
  if (options.weights) {
    checkFinite(stream, kCall, "weights", options.weights->reshape({rows, 1}));
    auto extreme = [&](primitives::Reduction which) {
      return downloadReals(stream, reduce(stream, which, *options.weights))[0];
    };
    // A negative weight may yet take back what was enough.
    if (extreme(primitives::Reduction::Min) < 0)
      enough = INFINITY;
    else if (extreme(primitives::Reduction::Max) == 0)
      reject("{}: the weights are all zero", kCall);
    Array totals = zeros(stream, points.type(), {rows});
    route.foldWithin(kernels::weighWithinKernel(), limit, *options.weights,
                     totals, enough);
    return totals;
  }
  Array counts = zeros(stream, ElementType::I32, {rows});
  if (lists.length() >= options.minSamples)
    kernels::countListed(stream, lists.squares, counts, limit);
  else
    route.foldWithin(kernels::countWithinKernel(), limit,
                     filled(stream, rows, 1), counts, enough);
  return counts;
}

Dbscan dbscan(Stream &stream, const View &points,
              const DbscanOptions &options) {
  checkOptions(points, options);
  Reproducible reproducible;
  int64_t rows = points.shape()[0];
  PointSet set(stream, kCall, "points", points, options.metric);
  checkScale(stream, kCall, set.tiles.source);
  double limit = limitOf(options.radius, set);
  Route route(stream, set, set, options.minSamples, options.progress);
  ShortLists lists(stream, route, set,
                   options.minSamples <= kMostListed ? options.minSamples : 1);
  Array totals = sumNeighbors(stream, route, set, lists, limit, options);

  // In a tree, edges that all weigh the same join the most in a round. Lists
  // settle a point only if its edges differ.
  Column core(stream, points.type(), rows);
  Array isCore(stream, ElementType::U8, {rows}),
      isOutside(stream, ElementType::U8, {rows});
  kernels::markCores(stream, totals, route.rows(), core, isCore, isOutside,
                     std::min<int64_t>(options.minSamples, INT32_MAX),
                     route.tree() ? limit : 0);
  Forest forest(stream, route, set, lists, core,
                {.most = limit, .progress = options.progress});
  forest.grow();

  auto numbers = [&] { return Array(stream, ElementType::I32, {rows}); };
  Array first = filled(stream, rows, INT32_MAX), leader = numbers(),
        leads = numbers(), labels = numbers(), votes = numbers();
  kernels::nameComponents(stream, forest.components(), route.rows(), first);
  kernels::spreadNames(stream, forest.components(), route.rows(), first,
                       isOutside, leader, leads);
  kernels::labelCores(stream, leader, primitives::prefixSum(stream, leads),
                      isOutside, labels, votes);

  Array cores = primitives::find(stream, isCore);
  if (int64_t others = rows - cores.view().shape()[0];
      others > 0 && others < rows) {
    Array outside = primitives::find(stream, isOutside),
          best = filled(stream, others, INT32_MIN);
    if (!options.weights && lists.length() >= options.minSamples) {
      kernels::voteByLists(stream, outside, lists.squares, lists.names, votes,
                           best, limit);
    } else {
      PointSet borders(stream, set, outside);
      Route(stream, set, borders, options.minSamples, options.progress)
          .foldWithin(kernels::greatestWithinKernel(), limit, votes, best, 0);
    }
    kernels::labelBorders(stream, outside, best, labels);
  }
  stream.synchronize();
  return {std::move(labels), std::move(cores)};
}

} // namespace dspk::cluster
