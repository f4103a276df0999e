// What follows from a fit of HDBSCAN: its centres, and labels for new points.

#include "density.dspk.h"
#include "dspk/Movement.h"
#include "lib/cluster/Search.h"
#include "lib/support/Teams.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::cluster {

using namespace detail;
using dspk::detail::reject;
using dspk::detail::uploadReals;

/// A new point's lightest edge is sought among this many times the neighbours
/// of its core distance. More finds it more surely.
static constexpr int64_t kCandidatesPerSample = 2;
/// The neighbours that are held at once. More takes fewer searches.
static constexpr int64_t kMostHeld = 1 << 24;

namespace {

/// Each cluster's points as a problem of its own.
struct Clusters {
  Clusters(Stream &stream, std::string_view call, const View &points,
           const Hdbscan &fit) {
    checkPoints(call, "points", points);
    if (points.shape()[0] != std::ssize(fit.labels))
      reject("{}: there are {} points, but the fit has {}", call,
             points.shape()[0], fit.labels.size());
    std::vector<std::vector<int64_t>> members(fit.lives.size());
    for (size_t point = 0; point < fit.labels.size(); ++point)
      if (fit.labels[point] >= 0)
        members.at(fit.labels[point]).push_back(static_cast<int64_t>(point));
    std::vector<double> probabilities;
    for (const std::vector<int64_t> &own : members) {
      layout.add(std::ssize(rows), std::ssize(own));
      rows.insert(rows.end(), own.begin(), own.end());
      rows.resize(layout.tiles.size() * kTile);
    }
    for (int64_t row : rows)
      probabilities.push_back(fit.probabilities[row]);
    weights =
        uploadReals(stream, probabilities, points.type(), {std::ssize(rows)});
    tiles.emplace(stream, points, layout, upload(stream, rows));
  }

  Layout layout;
  /// By slot.
  std::vector<int64_t> rows;
  Array weights;
  std::optional<Tiles> tiles;
};

} // namespace

Array findCentroids(Stream &stream, const View &points, const Hdbscan &fit) {
  Reproducible reproducible;
  Clusters clusters(stream, "findCentroids", points, fit);
  Array centroids(stream, points.type(),
                  {std::ssize(fit.lives), points.shape()[1]});
  kernels::findCentroids(stream, clusters.tiles->points,
                         clusters.tiles->problems, clusters.weights, centroids);
  return centroids;
}

Array findMedoids(Stream &stream, const View &points, const Hdbscan &fit,
                  const Progress &progress) {
  Reproducible reproducible;
  Clusters clusters(stream, "findMedoids", points, fit);
  const Tiles &tiles = *clusters.tiles;
  Array sums(stream, points.type(), {tiles.count(), kTile});
  int64_t teams = dspk::detail::countTeams(stream.device());
  pace(stream, tiles.count(), teams, tiles.count(), "medoids", progress,
       [&](int64_t begin, int64_t end) {
         kernels::sumDistances(stream, tiles.points, tiles.tiles,
                               tiles.problems, clusters.weights,
                               sums.view().slice(0, begin, end), begin);
       });
  std::vector totals = downloadReals(stream, sums);
  std::vector<int64_t> medoids;
  for (const Layout::Problem &problem : tiles.batch) {
    auto first = totals.begin() + problem.firstTile * kTile;
    medoids.push_back(
        clusters.rows[std::min_element(first, first + problem.points) -
                      totals.begin()]);
  }
  return primitives::gather(stream, points, upload(stream, medoids));
}

Memberships assignToClusters(Stream &stream, const NeighborIndex &index,
                             const Hdbscan &fit, const View &queries,
                             const Progress &progress) {
  checkPoints("assignToClusters", "queries", queries);
  checkFinite(stream, "assignToClusters", "queries", queries);
  ElementType real = queries.type();
  int64_t points = std::ssize(fit.labels), rows = queries.shape()[0];
  std::vector<double> lives;
  for (auto [birth, death] : fit.lives)
    lives.insert(lives.end(), {birth, death});
  Array core = uploadReals(stream, fit.coreDistances, real, {points}),
        labels = upload(stream, fit.labels),
        strengths = uploadReals(stream, fit.probabilities, real, {points}),
        table = uploadReals(stream, lives, real, {std::ssize(fit.lives), 2});

  Memberships result{Array(stream, ElementType::I32, {rows}),
                     Array(stream, real, {rows})};
  int64_t count = std::min(kCandidatesPerSample * fit.minSamples, points),
          batch = std::max<int64_t>(kMostHeld / count, 1);
  for (int64_t first = 0; first < rows; first += batch) {
    auto own = [&](const View &array) {
      return array.slice(0, first, std::min(first + batch, rows));
    };
    Neighbors nearest = index.nearest(stream, own(queries), count, progress);
    kernels::attachPoints(stream, nearest.distances, nearest.indices, core,
                          labels, strengths, table, own(result.labels),
                          own(result.probabilities), fit.minSamples);
  }
  stream.synchronize();
  return result;
}

} // namespace dspk::cluster
