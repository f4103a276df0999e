// Exact nearest neighbours.

#include "lib/cluster/Search.h"
#include "neighbors.dspk.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::cluster {

using namespace detail;
using dspk::detail::reject;

static constexpr std::string_view kCall = "nearestNeighbors";

static Tiles prepare(Stream &stream, std::string_view name,
                     const View &points) {
  Tiles tiles(stream, points, Layout(points.shape()[0]));
  tiles.checkFinite(stream, kCall, name);
  return tiles;
}

static Neighbors report(Stream &stream, const Lists &lists, const View &queries,
                        int64_t count) {
  Dims shape = {queries.shape()[0], count};
  Neighbors result{Array(stream, queries.type(), shape),
                   Array(stream, ElementType::I64, shape)};
  Array isFar = zeros(stream, ElementType::I32, {});
  kernels::reportNearest(stream, lists.squares(), lists.indices(),
                         result.distances, result.indices, isFar);
  if (download<int32_t>(stream, isFar).front() != 0)
    rejectOverflow(kCall, queries.type());
  return result;
}

Neighbors nearestNeighbors(Stream &stream, const View &references,
                           const View &queries, int64_t count,
                           const Progress &progress) {
  checkPoints(kCall, "references", references);
  checkAlike(kCall, "queries", queries, references);
  if (count < 1 || count > references.shape()[0])
    reject("{}: cannot find {} neighbours among {} references", kCall, count,
           references.shape()[0]);

  Reproducible reproducible;
  Tiles to = prepare(stream, "references", references);
  Tiles from = prepare(stream, "queries", queries);
  return report(stream, Lists(stream, from, to, count, progress), queries,
                count);
}

Neighbors nearestNeighbors(Stream &stream, const View &points, int64_t count,
                           const Progress &progress) {
  checkPoints(kCall, "points", points);
  if (count < 1 || count >= points.shape()[0])
    reject("{}: cannot find {} neighbours for each of {} points", kCall, count,
           points.shape()[0]);

  Reproducible reproducible;
  Tiles tiles = prepare(stream, "points", points);
  return report(stream, Lists(stream, tiles, tiles, count + 1, progress),
                points, count);
}

} // namespace dspk::cluster
