// k-means: seeding, Lloyd's iterations and restarts.

#include "dspk/Movement.h"
#include "dspk/Reduce.h"
#include "lib/cluster/Search.h"
#include "lib/cluster/Seeding.h"
#include "lloyd.dspk.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace dspk::cluster {

namespace {

using namespace detail;
using dspk::detail::reject;
using primitives::Reduction;

/// A chunk's points are summed by one thread. More chunks shorten that chain,
/// but each has sums for all centres, which must be cleared and added.
constexpr int64_t kMaxChunks = 1024, kMinChunk = 32;

Tiles prepare(Stream &stream, std::string_view call, const View &points,
              int64_t clusters) {
  checkPoints(call, "points", points);
  if (clusters < 1 || clusters > points.shape()[0])
    reject("{}: cannot make {} clusters of {} points", call, clusters,
           points.shape()[0]);
  Tiles tiles(stream, points, Layout(points.shape()[0], clusters));
  tiles.checkFinite(stream, call, "points");
  return tiles;
}

Array pickSeeds(Stream &stream, const Tiles &points, int64_t clusters,
                const SeedOptions &options) {
  int64_t trials =
      options.trials.value_or(2 + static_cast<int64_t>(std::log(clusters)));
  if (trials < 1 || trials > points.source.shape()[0] + kDistinctCandidates)
    reject("k-means++ cannot try {} candidates a seed", trials);
  SeedingRule rule{options.seed, clusters, trials};
  std::vector rows = download<int64_t>(
      stream, suitsFew(points.source.shape()[0], clusters, trials)
                  ? seedFew(stream, points.source, rule)
                  : seed(stream, points, rule, options.progress).rows);
  std::erase(rows, -1);
  return upload(stream, rows);
}

class Lloyd {
public:
  Lloyd(Stream &stream, const Tiles &points, Array initial)
      : stream(stream), points(points), rows(points.source.shape()[0]),
        centers(std::move(initial)), nearest(assign()) {}

  /// Moves the centres and reassigns. Tells whether they moved by over `least`.
  bool step(double least);
  KMeans finish(int64_t iterations);

private:
  Lists assign() {
    return {stream, points,
            Tiles(stream, centers, Layout(centers.view().shape()[0])), 1};
  }
  View labelsOf(const Lists &lists) const {
    return lists.indices().select(0, 0).slice(0, 0, rows);
  }
  /// Each centre's offsets from its members, then their number.
  Array sumMembers(const View &changed);

  Stream &stream;
  const Tiles &points;
  int64_t rows;
  Array centers;
  Lists nearest;
  std::optional<Lists> previous;
};

Array Lloyd::sumMembers(const View &changed) {
  int64_t count = centers.view().shape()[0], width = points.dimensions() + 1;
  int64_t chunk = std::max({kMinChunk, count, ceilDiv(rows, kMaxChunks)}),
          chunks = ceilDiv(rows, chunk);
  Array sums = zeros(stream, points.source.type(), {chunks, count, width});
  kernels::sumMembers(stream, points.source, labelsOf(nearest),
                      labelsOf(previous ? *previous : nearest), centers, sums,
                      changed, chunk);
  return primitives::reduce(stream, Reduction::Sum,
                            sums.view().reshape({chunks, count * width}));
}

bool Lloyd::step(double least) {
  int64_t count = centers.view().shape()[0];
  Array changed = zeros(stream, ElementType::I32, {});
  Array totals = sumMembers(changed);
  if (previous && download<int32_t>(stream, changed).front() == 0)
    return false;
  Array report(stream, points.source.type(), {count, 2});
  kernels::moveCenters(stream,
                       totals.view().reshape({count, points.dimensions() + 1}),
                       centers, report);
  previous = std::exchange(nearest, assign());
  std::vector steps = downloadReals(stream, report.view().select(1, 0));
  return std::reduce(steps.begin(), steps.end()) > least;
}

KMeans Lloyd::finish(int64_t iterations) {
  int64_t count = centers.view().shape()[0], columns = points.dimensions();
  Array totals = sumMembers(zeros(stream, ElementType::I32, {}));
  std::vector members = downloadReals(
      stream, totals.view().reshape({count, columns + 1}).select(1, columns));
  std::vector<int64_t> used;
  for (int64_t center = 0; center < count; ++center)
    if (members[center] > 0)
      used.push_back(center);
  if (used.empty())
    rejectOverflow("kmeans", points.source.type());
  if (std::ssize(used) < count) {
    centers = primitives::gather(stream, centers, upload(stream, used));
    nearest = assign();
  }
  Array inertia = primitives::reduce(
      stream, Reduction::Sum, nearest.squares().select(0, 0).slice(0, 0, rows));
  return {std::move(centers), Array::copyOf(stream, labelsOf(nearest)),
          downloadReals(stream, inertia).front(), iterations};
}

Array copyInitial(Stream &stream, const View &initial, const View &points,
                  int64_t clusters) {
  if (initial.type() != points.type() ||
      initial.shape() != Dims{clusters, points.shape()[1]})
    reject("kmeans: 'initial' is {} {}, but must be {} [{}, {}]",
           toString(initial.type()), toString(initial.shape()),
           toString(points.type()), clusters, points.shape()[1]);
  Array centers(stream, initial.type(), initial.shape());
  stream.copy(initial, centers);
  Tiles(stream, centers, Layout(clusters))
      .checkFinite(stream, "kmeans", "initial");
  return centers;
}

} // namespace

Array kmeansPlusPlus(Stream &stream, const View &points, int64_t clusters,
                     const SeedOptions &options) {
  Reproducible reproducible;
  Tiles tiles = prepare(stream, "kmeansPlusPlus", points, clusters);
  checkSpread(stream, "kmeansPlusPlus", points);
  return pickSeeds(stream, tiles, clusters, options);
}

KMeans kmeans(Stream &stream, const View &points, int64_t clusters,
              const KMeansOptions &options) {
  if (options.restarts < 1 || options.maxIterations < 1 ||
      !(options.tolerance >= 0))
    reject("kmeans: needs a restart, an iteration, and a tolerance that is not "
           "negative");
  Reproducible reproducible;
  Tiles tiles = prepare(stream, "kmeans", points, clusters);
  double least = options.tolerance * checkSpread(stream, "kmeans", points);

  std::optional<KMeans> best;
  int64_t runs = options.initial ? 1 : options.restarts;
  for (int64_t run = 0; run < runs; ++run) {
    SeedOptions seeding{.seed = run == 0 ? options.seed
                                         : deriveKey(options.seed, -run),
                        .progress = options.progress};
    Lloyd lloyd(
        stream, tiles,
        options.initial
            ? copyInitial(stream, *options.initial, points, clusters)
            : primitives::gather(stream, points,
                                 pickSeeds(stream, tiles, clusters, seeding)));
    int64_t iterations = 1;
    for (; lloyd.step(least) && iterations < options.maxIterations;
         ++iterations)
      if (options.progress)
        options.progress("iterations", run * options.maxIterations + iterations,
                         runs * options.maxIterations);
    KMeans result = lloyd.finish(iterations);
    if (!best || result.inertia < best->inertia)
      best = std::move(result);
  }
  return std::move(*best);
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
