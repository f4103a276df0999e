// Nearest neighbours, and clustering by density.

#include "lib/python/native/Binding.h"

#include "dspk/Cluster.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/string_view.h>

namespace dspk::python {

using MaybeProgress = std::optional<Progress>;

static std::pair<Array, Array> findNeighbors(Stream &stream, const View &points,
                                             const std::optional<View> &queries,
                                             int64_t count,
                                             const MaybeProgress &progress) {
  auto [distances, indices] =
      queries ? cluster::nearestNeighbors(stream, points, *queries, count,
                                          progress.value_or(nullptr))
              : cluster::nearestNeighbors(stream, points, count,
                                          progress.value_or(nullptr));
  return {std::move(distances), std::move(indices)};
}

/// Gives the labels, the probabilities, and the tree's ends and weights.
static auto runHdbscan(Stream &stream, const View &points,
                       int64_t minClusterSize,
                       std::optional<int64_t> minSamples, bool leaves,
                       double epsilon, bool prune,
                       const MaybeProgress &progress) {
  cluster::Hdbscan fit = cluster::hdbscan(
      stream, points,
      {minClusterSize, minSamples,
       leaves ? cluster::Selection::Leaf : cluster::Selection::ExcessOfMass,
       epsilon, prune, progress.value_or(nullptr)});
  std::vector<int32_t> ends;
  std::vector<double> weights;
  for (const cluster::TreeEdge &edge : fit.tree) {
    ends.insert(ends.end(), {edge.low, edge.high});
    weights.push_back(edge.weight);
  }
  return std::tuple(
      Array::copyOf(stream, View::of(fit.labels)),
      Array::copyOf(stream, View::of(fit.probabilities)),
      Array::copyOf(stream, View::of(ends).reshape({std::ssize(weights), 2})),
      Array::copyOf(stream, View::of(weights)));
}

static const Subject kSubject([](nb::module_ &module) {
  define(module, "nearest_neighbors", &findNeighbors);
  define(module, "hdbscan", &runHdbscan);
});

} // namespace dspk::python
