// k-means: its checks, seeding, restarts and use on new points.

#include "dspk/Matmul.h"
#include "dspk/Movement.h"
#include "dspk/Sort.h"
#include "lib/cluster/Lloyd.h"
#include "lib/cluster/PlusPlus.h"
#include "lib/cluster/Search.h"
#include "lib/cluster/Seeding.h"
#include "lloyd.dspk.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>

namespace dspk::cluster {

namespace {

using namespace detail;
using dspk::detail::reject;
using primitives::gather;

/// Up to so many points are sorted before they are seeded, so that their order
/// does not matter. For many more, the sort would take as long as the fit.
constexpr int64_t kMaxSortedPoints = 4096;

void checkProblem(Stream &stream, std::string_view call, const View &points,
                  const std::optional<View> &weights, int64_t clusters) {
  checkPoints(call, "points", points);
  if (clusters < 1 || clusters > points.shape()[0])
    reject("{}: cannot make {} clusters of {} points (n_samples={})", call,
           clusters, points.shape()[0], points.shape()[0]);
  if (weights)
    checkWeights(stream, call, *weights, points);
  checkScale(stream, call, points);
}

/// The points in their order along a direction in which a lattice has no ties.
struct SortedSample {
  SortedSample(Stream &stream, const Sample &points) {
    std::vector<double> direction(points.dimensions());
    for (size_t d = 0; d < direction.size(); ++d)
      direction[d] = std::sin(static_cast<double>(d + 1));
    Array places = linalg::matmul(
        stream, points.source,
        dspk::detail::uploadReals(stream, direction, points.type(),
                                  {points.dimensions(), 1}));
    Array order = primitives::argsort(stream, places.view().select(1, 0));
    rows = gather(stream, points.source, order);
    if (points.isWeighted())
      sample.emplace(stream, rows,
                     gather(stream, points.weights, order).view());
    else
      sample.emplace(stream, rows);
  }

  Array rows;
  std::optional<Sample> sample;
};

/// Drops the centres that end without members.
KMeans runLloyd(Stream &stream, const Sample &points, const View &initial,
                int64_t most, double settled,
                const std::function<void(int64_t)> &report) {
  Lloyd lloyd(stream, points, initial);
  int64_t iterations = lloyd.iterate(most, settled, report);
  auto [weights, inertia] = lloyd.summarize();
  checkTotal(stream, "kmeans", points.source, inertia);
  KMeans result{lloyd.takeCenters(), lloyd.takeLabels(), inertia, iterations};
  std::vector<int64_t> used;
  for (int64_t center = 0; center < std::ssize(weights); ++center)
    if (weights[center] > 0)
      used.push_back(center);
  if (used.size() < weights.size()) {
    result.centers = gather(stream, result.centers, upload(stream, used));
    result.labels = Lloyd(stream, points, result.centers).takeLabels();
    stream.synchronize();
  }
  return result;
}

} // namespace

Array kmeansPlusPlus(Stream &stream, const View &points, int64_t clusters,
                     const SeedOptions &options) {
  Reproducible reproducible;
  checkProblem(stream, "kmeansPlusPlus", points, options.weights, clusters);
  checkSpread(stream, "kmeansPlusPlus", points);
  return pickSeeds(stream, Sample(stream, points, options.weights), clusters,
                   options);
}

KMeans kmeans(Stream &stream, const View &points, int64_t clusters,
              const KMeansOptions &options) {
  if (options.restarts < 1 || options.maxIterations < 1 ||
      !(options.tolerance >= 0))
    reject("kmeans: needs a restart, an iteration, and a tolerance that is not "
           "negative");
  Reproducible reproducible;
  checkProblem(stream, "kmeans", points, options.weights, clusters);
  if (options.initial) {
    dspk::detail::checkArray("kmeans", "initial", *options.initial,
                             points.type(), {clusters, points.shape()[1]});
    checkFinite(stream, "kmeans", "initial", *options.initial);
  }
  // Lloyd's iterations themselves stop at points that are not finite.
  double settled =
      options.initial && options.tolerance == 0
          ? 0
          : options.tolerance * checkSpread(stream, "kmeans", points);
  Sample sample(stream, points, options.weights);
  int64_t runs = options.initial ? 1 : options.restarts,
          most = std::min<int64_t>(options.maxIterations, INT32_MAX);
  auto run = [&](int64_t index, const View &initial) {
    std::function<void(int64_t)> report;
    if (options.progress)
      report = [&](int64_t done) {
        options.progress("iterations", index * most + done, runs * most);
      };
    return runLloyd(stream, sample, initial, most, settled, report);
  };
  if (options.initial)
    return run(0, *options.initial);

  std::optional<SortedSample> sorted;
  if (sample.count() <= kMaxSortedPoints)
    sorted.emplace(stream, sample);
  const Sample &drawn = sorted ? *sorted->sample : sample;
  std::optional<KMeans> best;
  for (int64_t index = 0; index < runs; ++index) {
    Array seeds = pickSeeds(
        stream, drawn, clusters,
        {.seed = index == 0 ? options.seed : deriveKey(options.seed, -index),
         .progress = options.progress});
    KMeans result = run(index, gather(stream, drawn.source, seeds));
    if (!best || result.inertia < best->inertia)
      best = std::move(result);
  }
  return std::move(*best);
}

Membership nearestCenters(Stream &stream, const View &points,
                          const View &centers,
                          const std::optional<View> &weights) {
  constexpr std::string_view kCall = "nearestCenters";
  checkPoints(kCall, "centers", centers);
  checkAlike(kCall, "points", points, centers);
  if (centers.empty())
    reject("{}: there are no centres", kCall);
  Reproducible reproducible;
  checkFinite(stream, kCall, "centers", centers);
  if (weights)
    checkWeights(stream, kCall, *weights, points);
  if (points.empty())
    return {Array(stream, ElementType::I32, {0})};
  Sample sample(stream, points, weights);
  Lloyd lloyd(stream, sample, centers);
  double inertia = lloyd.summarize().inertia;
  checkTotal(stream, kCall, points, inertia);
  return {lloyd.takeLabels(), inertia};
}

Array centerDistances(Stream &stream, const View &points, const View &centers) {
  checkPoints("centerDistances", "centers", centers);
  checkAlike("centerDistances", "points", points, centers);
  Reproducible reproducible;
  Array distances(stream, points.type(),
                  {points.shape()[0], centers.shape()[0]});
  kernels::centerDistances(stream, points, centers, distances);
  return distances;
}

} // namespace dspk::cluster
