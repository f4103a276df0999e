// Exact nearest neighbours.

#include "dspk/Jagged.h"
#include "dspk/Sort.h"
#include "lib/cluster/Route.h"
#include "lib/primitives/Rows.h"
#include "lib/primitives/Unchecked.h"
#include "lists.dspk.h"
#include "radius.dspk.h"

namespace dspk::cluster {

using namespace detail;
using dspk::detail::reject;

static constexpr std::string_view kCall = "nearestNeighbors";
/// The neighbours that a radius is taken to hold, when its search is planned.
static constexpr int64_t kUsualNeighborhood = 32;

struct NeighborIndex::State {
  State(Stream &stream, const View &references, Metric metric)
      : model(references),
        points(stream, kCall, "references", references, metric) {}

  /// The checked queries, or the references if there are none.
  const PointSet &prepare(Stream &stream, const std::optional<View> &queries,
                          std::optional<PointSet> &storage) const {
    if (!queries)
      return points;
    checkAlike(kCall, "queries", *queries, model);
    return storage.emplace(stream, kCall, "queries", *queries, points.metric);
  }

  /// Only its type and shape are used.
  View model;
  PointSet points;
};

NeighborIndex::NeighborIndex(Stream &stream, const View &references,
                             Metric metric) {
  checkPoints(kCall, "references", references);
  Reproducible reproducible;
  state = std::make_shared<State>(stream, references, metric);
}

Neighbors NeighborIndex::nearest(Stream &stream,
                                 const std::optional<View> &queries,
                                 int64_t count,
                                 const Progress &progress) const {
  const PointSet &references = state->points;
  int64_t listed = count + !queries;
  if (count < 1 || listed > references.count())
    reject("{}: cannot find {} neighbours {} {} {}", kCall, count,
           queries ? "among" : "for each of", references.count(),
           queries ? "references" : "points");

  Reproducible reproducible;
  std::optional<PointSet> storage;
  const PointSet &from = state->prepare(stream, queries, storage);
  Dims shape = {from.count(), count};
  Neighbors result{Array(stream, references.type(), shape),
                   Array(stream, ElementType::I64, shape)};
  Array isFar = zeros(stream, ElementType::I32, {});
  Route(stream, references, from, listed, progress)
      .findNearest(listed, [&](const Found &found) {
        kernels::reportNearest(stream, found.values, found.names, found.rows,
                               result.distances, result.indices, isFar,
                               static_cast<int64_t>(references.metric));
      });
  if (download<int32_t>(stream, isFar).front() != 0)
    rejectOverflow(kCall, references.type());
  return result;
}

/// Stable sorts, by the least significant key first.
static void sortEach(Stream &stream, Neighborhoods &found, const View &counts) {
  using primitives::detail::gatherUnchecked;
  Array queries = primitives::expand(stream, counts).items;
  Array order = primitives::argsort(stream, found.indices);
  for (const View &keys : {found.distances.view(), queries.view()})
    order = primitives::sortPairs(
                stream, gatherUnchecked(stream, keys, order, 0), order)
                .second;
  found.distances = gatherUnchecked(stream, found.distances, order, 0);
  found.indices = gatherUnchecked(stream, found.indices, order, 0);
}

Neighborhoods NeighborIndex::within(Stream &stream,
                                    const std::optional<View> &queries,
                                    double radius,
                                    const RadiusOptions &options) const {
  const PointSet &references = state->points;
  if (references.metric == Metric::InnerProduct)
    reject("{}: the inner product is no distance, and has no radius", kCall);
  if (!(radius >= 0))
    reject("{}: the radius is {}, but must not be negative", kCall, radius);

  Reproducible reproducible;
  std::optional<PointSet> storage;
  const PointSet &from = state->prepare(stream, queries, storage);
  Route route(stream, references, from, kUsualNeighborhood, options.progress);
  double limit = limitOf(radius, references);
  // A point is within any radius of itself.
  Array totals = filled(stream, from.count(), queries ? 0 : -1);
  route.foldWithin(kernels::countWithinKernel(), limit,
                   filled(stream, references.count(), 1), totals, INFINITY);

  using namespace primitives::detail;
  Array counts = convertIntegers(stream, totals, ElementType::I64);
  Array offsets = offsetsOf(stream, counts);
  int64_t total = readLast(stream, offsets);
  Neighborhoods found{Array(stream, references.type(), {total}),
                      Array(stream, ElementType::I64, {total}),
                      std::move(offsets)};
  route.listWithin(limit, Array::copyOf(stream, found.offsets), found.distances,
                   found.indices);
  if (options.sorted)
    sortEach(stream, found, counts);
  stream.synchronize();
  return found;
}

Neighbors nearestNeighbors(Stream &stream, const View &references,
                           const View &queries, int64_t count,
                           const Progress &progress) {
  return NeighborIndex(stream, references)
      .nearest(stream, queries, count, progress);
}

Neighbors nearestNeighbors(Stream &stream, const View &points, int64_t count,
                           const Progress &progress) {
  return NeighborIndex(stream, points).nearest(stream, {}, count, progress);
}

} // namespace dspk::cluster
