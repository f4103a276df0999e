// Exact nearest neighbours.

#include "dspk/Elementwise.h"
#include "dspk/Sort.h"
#include "dspk/Unique.h"
#include "lib/cluster/Route.h"
#include "lib/primitives/Rows.h"
#include "lists.dspk.h"

namespace dspk::cluster {

using namespace detail;
using dspk::detail::reject;

static constexpr std::string_view kCall = "nearestNeighbors";
/// The neighbours that a radius is taken to hold, when its search is planned.
static constexpr int64_t kUsualNeighborhood = 32;
/// A search that lasts no longer than this many launches checks its queries at
/// its end, which spares it a wait. More delays that refusal.
static constexpr double kBriefLaunches = 30;
/// What report_nearest of lists.mlir leaves in place of a bad row.
static constexpr int32_t kOverflowed = INT32_MAX - 1;

struct NeighborIndex::State {
  State(Stream &stream, const View &references, Metric metric)
      : model(references),
        points(stream, kCall, "references", references, metric) {}

  /// The queries, or the references if there are none.
  const PointSet &prepare(Stream &stream, const std::optional<View> &queries,
                          std::optional<PointSet> &storage,
                          bool mayCheckLater = false) const {
    if (!queries)
      return points;
    checkAlike(kCall, "queries", *queries, model);
    double seconds = estimateSeconds(
        stream.device(), model.type(),
        static_cast<double>(queries->shape()[0]) *
            static_cast<double>(points.count()) *
            static_cast<double>(model.shape()[1] + kSelectionWork));
    bool isBrief =
        seconds < kBriefLaunches * stream.device().info().launchSeconds;
    return storage.emplace(stream, kCall, "queries", *queries, points.metric,
                           !(mayCheckLater && isBrief));
  }

  /// Only its type and shape are used.
  View model;
  PointSet points;
};

NeighborIndex::NeighborIndex(Stream &stream, const View &references,
                             Metric metric) {
  checkPoints(kCall, "references", references);
  if (references.empty())
    reject("{}: there are no references", kCall);
  Reproducible reproducible;
  state = std::make_shared<State>(stream, references, metric);
  checkScale(stream, kCall, state->points.tiles.source);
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
  const PointSet &from =
      state->prepare(stream, queries, storage, /*mayCheckLater=*/true);
  Dims shape = {from.count(), count};
  Neighbors result{Array(stream, references.type(), shape),
                   Array(stream, ElementType::I64, shape)};
  // Other searches share the references, and their flag.
  Array ownFlag = queries ? Array() : filled(stream, 1, INT32_MAX);
  View firstBad =
      queries ? from.tiles.firstBadRow : ownFlag.view().select(0, 0);
  Route(stream, references, from, listed, progress)
      .findNearest(listed, [&](const Found &found) {
        kernels::reportNearest(stream, found.values, found.names, found.rows,
                               result.distances, result.indices, firstBad,
                               static_cast<int64_t>(references.metric));
      });
  if (int32_t row = download<int32_t>(stream, firstBad).front();
      row == kOverflowed)
    rejectOverflow(kCall, references.type());
  else if (row != INT32_MAX)
    from.tiles.checkFinite(stream, kCall, "queries");
  return result;
}

/// Stable sorts, by the least significant key first.
static void sortEach(Stream &stream, Neighborhoods &found) {
  using namespace primitives::detail;
  // How many lists end at or before each entry.
  Array queries = primitives::searchSorted(
      stream, found.offsets,
      arrays::convert(stream,
                      View(countUp(stream, found.indices.view().shape()[0])),
                      ElementType::I64),
      primitives::Side::Right);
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
  Neighborhoods found =
      Route(stream, references, from, kUsualNeighborhood, options.progress)
          .findWithin(limitOf(radius, references));
  if (options.sorted)
    sortEach(stream, found);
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
