// HDBSCAN: core distances, a spanning tree, and the clusters in that.

#include "dspk/Sort.h"
#include "lib/cluster/Forest.h"
#include "lib/cluster/Hierarchy.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>

namespace dspk::cluster {

using namespace detail;
using dspk::detail::reject;

/// `names` has the row of each of the forest's points.
static std::vector<TreeEdge> listEdges(Stream &stream, const Forest &forest,
                                       const std::vector<int32_t> &names) {
  auto [sortedSquares, sortedEnds] =
      primitives::sortPairs(stream, forest.squares(), forest.ends());
  std::vector ends = download<int64_t>(stream, sortedEnds);
  std::vector squares = downloadReals(stream, sortedSquares);
  std::vector<TreeEdge> tree;
  tree.reserve(ends.size());
  for (size_t i = 0; i < ends.size(); ++i)
    if (ends[i] != 0) {
      auto [low, high] = std::minmax(names[ends[i] >> 32],
                                     names[static_cast<int32_t>(ends[i])]);
      tree.push_back({low, high, std::sqrt(squares[i])});
    }
  for (auto tie = tree.begin(), end = tie; tie != tree.end(); tie = end) {
    end = std::find_if(tie, tree.end(), [&](const TreeEdge &edge) {
      return edge.weight != tie->weight;
    });
    std::ranges::sort(tie, end, {}, [](const TreeEdge &edge) {
      return std::pair(edge.low, edge.high);
    });
  }
  return tree;
}

Hdbscan hdbscan(Stream &stream, const View &points,
                const HdbscanOptions &options) {
  checkPoints("hdbscan", "points", points);
  int64_t rows = points.shape()[0],
          minSamples = options.minSamples.value_or(options.minClusterSize);
  if (options.minClusterSize < 2)
    reject("hdbscan: the least size of a cluster is {}, but must be at least 2",
           options.minClusterSize);
  if (minSamples < 1)
    reject("hdbscan: a core distance needs at least 1 sample, not {}",
           minSamples);
  if (rows < std::max<int64_t>(minSamples, 2))
    reject("hdbscan: there are {} rows, but core distances need {}", rows,
           std::max<int64_t>(minSamples, 2));
  if (!(options.selectionEpsilon >= 0))
    reject("hdbscan: the selection epsilon must not be negative");

  if (options.maxClusterSize.value_or(1) < 1)
    reject("hdbscan: the greatest size of a cluster must be at least 1");

  Reproducible reproducible;
  PointSet set(stream, "hdbscan", "points", points);
  checkScale(stream, "hdbscan", points);
  Route route(stream, set, set, minSamples, options.progress);
  ShortLists lists(stream, route, set, minSamples);
  Column core(stream, points.type(), rows);
  if (lists.length() > 0)
    stream.copy(lists.squares.view().select(0, minSamples - 1), core);
  else
    route.findLimits(minSamples, core);
  Forest forest(stream, route, set, lists, core,
                {.prune = options.prune, .progress = options.progress});
  if (forest.grow() > 1)
    rejectOverflow("hdbscan", points.type());

  std::vector names = download<int32_t>(stream, route.rows());
  std::vector squares = downloadReals(stream, core);
  Hdbscan result{.tree = listEdges(stream, forest, names),
                 .coreDistances = std::vector<double>(rows),
                 .minSamples = minSamples};
  for (int64_t i = 0; i < rows; ++i)
    result.coreDistances[names[i]] = std::sqrt(squares[i]);
  selectClusters(result, options);
  return result;
}

} // namespace dspk::cluster
