// HDBSCAN: core distances, and a minimum spanning tree by Boruvka's algorithm.

#include "boruvka.dspk.h"
#include "dspk/Compact.h"
#include "lib/cluster/Hierarchy.h"
#include "lib/cluster/Search.h"
#include "lib/cluster/Sieve.h"
#include "lib/primitives/Rows.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>

namespace dspk::cluster {

namespace {

using namespace detail;
using dspk::detail::reject;

/// Neighbours that are listed beyond those that the core distance needs. More
/// settle more points without a scan, and make the first pass slower.
constexpr int64_t kExtraNeighbors = 12;
/// Parents that one launch follows. More saves launches, and lengthens each.
constexpr int64_t kHops = 32;

class Forest {
public:
  Forest(Stream &stream, const Tiles &points, const Lists &lists,
         int64_t minSamples, const HdbscanOptions &options);

  /// Joins each component to its nearest, and gives how many fewer there are.
  int64_t grow(int64_t round);
  std::vector<TreeEdge> getEdges();

private:
  Array make(ElementType type) const { return zeros(stream, type, {rows}); }
  bool sift(const Tiles &queries, const View &active, std::string_view stage,
            const View &weights, const View &targets);
  void scan(const View &active, int64_t round);

  Stream &stream;
  const Tiles &points;
  const Lists &lists;
  const HdbscanOptions &options;
  int64_t rows = points.source.shape()[0];
  ElementType real = points.source.type();
  View core;
  Array component = make(ElementType::I32), parent = make(ElementType::I32),
        target = make(ElementType::I32);
  Array bound = make(real), weight = make(real),
        isSettled = make(ElementType::U8);
  Array lightest = make(bitsOf(real)), chosen = make(ElementType::I64);
  Array edges = make(ElementType::I64), lengths = make(real);
  /// Made when a scan first needs it, and not used again once it has given up.
  std::optional<Sieve> sieve;
  bool sifts = true;
};

Forest::Forest(Stream &stream, const Tiles &points, const Lists &lists,
               int64_t minSamples, const HdbscanOptions &options)
    : stream(stream), points(points), lists(lists), options(options),
      core(lists.squares().select(0, minSamples - 1).slice(0, 0, rows)) {
  kernels::startForest(stream, component, target);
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

void Forest::scan(const View &active, int64_t round) {
  int64_t count = active.shape()[0];
  std::string stage = fmt::format("spanning tree, round {}", round);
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

int64_t Forest::grow(int64_t round) {
  kernels::startRound(stream, lightest, chosen);
  kernels::knownEdges(stream, lists.squares(), lists.indices(), core, component,
                      bound, target, weight, isSettled, lightest);
  Array mustScan(stream, ElementType::U8, {rows});
  kernels::markScans(stream, component, bound, isSettled, lightest, mustScan,
                     options.prune);
  if (Array active = primitives::find(stream, mustScan); !active.view().empty())
    scan(active, round);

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

std::vector<TreeEdge> Forest::getEdges() {
  std::vector ends = download<int64_t>(stream, edges);
  std::vector squares = downloadReals(stream, lengths);
  std::vector<TreeEdge> tree;
  // The last root's slot stays zero.
  for (int64_t slot = 0; slot < rows; ++slot)
    if (ends[slot] != 0)
      tree.push_back({static_cast<int32_t>(ends[slot] >> 32),
                      static_cast<int32_t>(ends[slot]),
                      std::sqrt(squares[slot])});
  std::ranges::sort(tree, {}, [](const TreeEdge &edge) {
    return std::tuple(edge.weight, edge.low, edge.high);
  });
  return tree;
}

/// Ties could part copies of a point. Each copy's nearest is the first of them.
void uniteCopies(Stream &stream, const Lists &lists, Hdbscan &result) {
  std::vector first = download<int32_t>(stream, lists.indices().select(0, 0));
  for (size_t point = 0; point < result.labels.size(); ++point) {
    result.labels[point] = result.labels[first[point]];
    result.probabilities[point] = result.probabilities[first[point]];
  }
}

} // namespace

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

  Reproducible reproducible;
  Tiles tiles(stream, points, Layout(rows));
  tiles.checkFinite(stream, "hdbscan", "points");
  Lists lists(stream, tiles, tiles,
              std::min(minSamples + kExtraNeighbors, rows), options.progress);
  Forest forest(stream, tiles, lists, minSamples, options);
  for (int64_t components = rows, round = 1; components > 1; ++round) {
    int64_t joined = forest.grow(round);
    if (joined == 0)
      rejectOverflow("hdbscan", points.type());
    components -= joined;
  }

  Hdbscan result{.tree = forest.getEdges()};
  selectClusters(result, options);
  uniteCopies(stream, lists, result);
  return result;
}

} // namespace dspk::cluster
