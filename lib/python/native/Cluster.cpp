// Clustering by centres and by graphs.

#include "lib/python/native/Binding.h"

#include "dspk/Cluster.h"
#include "lib/cluster/Tiles.h"

#include <nanobind/stl/function.h>
#include <nanobind/stl/string_view.h>

namespace dspk::python {

using MaybeProgress = std::optional<Progress>;
using Rows = std::vector<int64_t>;

static Array pickSeeds(Stream &stream, const View &points, int64_t clusters,
                       uint64_t seed, std::optional<int64_t> trials,
                       const std::optional<View> &weights,
                       const MaybeProgress &progress) {
  return cluster::kmeansPlusPlus(
      stream, points, clusters,
      {seed, trials, progress.value_or(nullptr), weights});
}

static auto runKMeans(Stream &stream, const View &points, int64_t clusters,
                      uint64_t seed, int64_t restarts, int64_t maxIterations,
                      double tolerance, const std::optional<View> &initial,
                      const std::optional<View> &weights,
                      const MaybeProgress &progress) {
  cluster::KMeans fit =
      cluster::kmeans(stream, points, clusters,
                      {seed, restarts, maxIterations, tolerance, initial,
                       progress.value_or(nullptr), weights});
  return std::tuple(std::move(fit.centers), std::move(fit.labels), fit.inertia,
                    fit.iterations);
}

static auto findCenters(Stream &stream, const View &points, const View &centers,
                        const std::optional<View> &weights) {
  auto [labels, inertia] =
      cluster::nearestCenters(stream, points, centers, weights);
  return std::pair(std::move(labels), inertia);
}

static void bindGraphOptions(nb::module_ &module) {
  using cluster::GraphOptions;
  nb::class_<GraphOptions>(module, "GraphOptions")
      .def(nb::init())
      .def_rw("seed", &GraphOptions::seed)
      .def_rw("sizes", &GraphOptions::sizes)
      .def_rw("min_rows", &GraphOptions::minRows)
      .def_rw("landmark_step", &GraphOptions::landmarkStep)
      .def_rw("max_landmarks", &GraphOptions::maxLandmarks)
      .def_rw("neighbors", &GraphOptions::neighbors)
      .def_rw("seeds", &GraphOptions::seeds)
      .def_rw("max_iterations", &GraphOptions::maxIterations)
      .def_rw("confirm_splits", &GraphOptions::confirmSplits)
      .def_rw("seed_from_origin", &GraphOptions::seedFromOrigin)
      .def_rw("overwrite_last_column", &GraphOptions::overwriteLastColumn);
}

static auto
runGraph(Stream &stream, const View &points,
         const cluster::GraphOptions &settings,
         const std::optional<std::function<bool(Rows, Rows)>> &keepWhole,
         const MaybeProgress &progress) {
  cluster::GraphOptions options = settings;
  options.progress = progress.value_or(nullptr);
  if (keepWhole)
    options.keepWhole = [&](auto left, auto right) {
      return (*keepWhole)(Rows(left.begin(), left.end()),
                          Rows(right.begin(), right.end()));
    };
  auto [labels, counts] = cluster::graphCluster(stream, points, options);
  return std::pair(std::move(labels), std::move(counts));
}

static const Subject kSubject([](nb::module_ &module) {
  bindGraphOptions(module);
  define(module, "check_finite",
         [](Stream &stream, std::string_view call, const View &points) {
           cluster::detail::checkFinite(stream, call, "X", points);
         });
  define(module, "kmeans_plusplus", &pickSeeds);
  define(module, "kmeans", &runKMeans);
  define(module, "nearest_centers", &findCenters);
  define(module, "center_distances", &cluster::centerDistances);
  define(module, "silhouettes",
         [](Stream &stream, const View &points, const View &labels,
            const MaybeProgress &progress) {
           return cluster::silhouettes(stream, points, labels,
                                       progress.value_or(nullptr));
         });
  define(module, "silhouette_score",
         [](Stream &stream, const View &points, const View &labels,
            const MaybeProgress &progress) {
           return cluster::silhouetteScore(stream, points, labels,
                                           progress.value_or(nullptr));
         });
  define(module, "graph_cluster", &runGraph);
});

} // namespace dspk::python
