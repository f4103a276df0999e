// Nearest neighbours, and clustering by density.

#include "lib/python/native/Binding.h"

#include "dspk/Cluster.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/string_view.h>

namespace dspk::python {

using cluster::Hdbscan;
using cluster::Metric;
using cluster::NeighborIndex;
using MaybeProgress = std::optional<Progress>;

static auto findNearest(Stream &stream, const NeighborIndex &index,
                        const std::optional<View> &queries, int64_t count,
                        const MaybeProgress &progress) {
  auto [distances, indices] =
      index.nearest(stream, queries, count, progress.value_or(nullptr));
  return std::pair(std::move(distances), std::move(indices));
}

static auto findWithin(Stream &stream, const NeighborIndex &index,
                       const std::optional<View> &queries, double radius,
                       bool sorted, const MaybeProgress &progress) {
  auto [distances, indices, offsets] = index.within(
      stream, queries, radius, {sorted, progress.value_or(nullptr)});
  return std::tuple(std::move(distances), std::move(indices),
                    std::move(offsets));
}

static Hdbscan runHdbscan(Stream &stream, const View &points,
                          int64_t minClusterSize,
                          std::optional<int64_t> minSamples, bool leaves,
                          double epsilon, bool prune,
                          const MaybeProgress &progress, bool allowSingle,
                          std::optional<int64_t> maxClusterSize) {
  return cluster::hdbscan(
      stream, points,
      {minClusterSize, minSamples,
       leaves ? cluster::Selection::Leaf : cluster::Selection::ExcessOfMass,
       epsilon, prune, progress.value_or(nullptr), allowSingle,
       maxClusterSize});
}

/// The labels, the probabilities, and the tree's ends and weights.
static auto exportHdbscan(Stream &stream, const Hdbscan &fit) {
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

/// A pickle has what labelling new points needs.
static void bindHdbscan(nb::module_ &module) {
  using Reals = std::vector<double>;
  using State = std::tuple<std::vector<int32_t>, Reals, Reals, int64_t,
                           std::vector<std::pair<double, double>>>;
  nb::class_<Hdbscan>(module, "Hdbscan")
      .def("__getstate__",
           [](const Hdbscan &fit) {
             State state{fit.labels,
                         fit.probabilities,
                         fit.coreDistances,
                         fit.minSamples,
                         {}};
             for (auto [birth, death] : fit.lives)
               std::get<4>(state).emplace_back(birth, death);
             return state;
           })
      .def("__setstate__", [](Hdbscan &fit, const State &state) {
        const auto &[labels, probabilities, cores, samples, lives] = state;
        new (&fit) Hdbscan{labels, probabilities, {}, cores, samples};
        for (auto [birth, death] : lives)
          fit.lives.push_back({birth, death});
      });
  define(module, "hdbscan", &runHdbscan);
  define(module, "export_hdbscan", &exportHdbscan);
  define(module, "grow_tree",
         [](Stream &stream, int64_t points, const View &ends,
            const View &weights) {
           auto tree = cluster::growTree(stream, points, ends, weights);
           return std::pair(std::move(tree.ends), std::move(tree.weights));
         });
  define(module, "find_centroids", &cluster::findCentroids);
  define(module, "find_medoids",
         [](Stream &stream, const View &points, const Hdbscan &fit,
            const MaybeProgress &progress) {
           return findMedoids(stream, points, fit, progress.value_or(nullptr));
         });
  define(module, "assign_to_clusters",
         [](Stream &stream, const NeighborIndex &index, const Hdbscan &fit,
            const View &queries, const MaybeProgress &progress) {
           auto [labels, probabilities] = assignToClusters(
               stream, index, fit, queries, progress.value_or(nullptr));
           return std::pair(std::move(labels), std::move(probabilities));
         });
}

static auto runDbscan(Stream &stream, const View &points, double radius,
                      int64_t minSamples, const std::optional<View> &weights,
                      Metric metric, const MaybeProgress &progress) {
  auto [labels, cores] = cluster::dbscan(
      stream, points,
      {radius, minSamples, weights, metric, progress.value_or(nullptr)});
  return std::pair(std::move(labels), std::move(cores));
}

static const Subject kSubject([](nb::module_ &module) {
  nb::enum_<Metric>(module, "Metric")
      .value("euclidean", Metric::Euclidean)
      .value("cosine", Metric::Cosine)
      .value("inner_product", Metric::InnerProduct);
  nb::class_<NeighborIndex>(module, "NeighborIndex")
      .def(nb::init<Stream &, const View &, Metric>(), WithoutGil());
  define(module, "find_nearest", &findNearest);
  define(module, "find_within", &findWithin);
  define(module, "dbscan", &runDbscan);
  bindHdbscan(module);
});

} // namespace dspk::python
