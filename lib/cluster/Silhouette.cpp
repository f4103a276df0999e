#include "dspk/Silhouette.h"

#include "dspk/Movement.h"
#include "dspk/Reduce.h"
#include "dspk/Sort.h"
#include "lib/cluster/Sample.h"
#include "lib/cluster/Search.h"
#include "lib/support/Teams.h"
#include "runtime/support/Diagnostics.h"
#include "silhouette.dspk.h"

namespace dspk::cluster {

using namespace detail;
using dspk::detail::reject;

/// The threads that share a cluster's members, where a team has threads.
static constexpr int64_t kParts = 16;
/// A square root takes about as long as so many differences.
static constexpr int64_t kRootCost = 16;
/// The tiles of a launch for each worker, at least. Fewer leave some idle.
static constexpr int64_t kTilesPerWorker = 4;

/// Where each run of equal labels starts, and then where the last ends.
template <Element Label>
static std::vector<int32_t> findStarts(Stream &stream, const View &sorted) {
  std::vector labels = download<Label>(stream, sorted);
  std::vector<int32_t> starts{0};
  for (size_t i = 1; i <= labels.size(); ++i)
    if (i == labels.size() || labels[i] != labels[i - 1])
      starts.push_back(static_cast<int32_t>(i));
  return starts;
}

Array silhouettes(Stream &stream, const View &points, const View &labels,
                  const Progress &progress) {
  using enum ElementType;
  constexpr std::string_view kCall = "silhouettes";
  checkPoints(kCall, "points", points);
  int64_t count = points.shape()[0];
  if (count == 0)
    reject("{}: there are no points", kCall);
  dspk::detail::checkArray(kCall, "labels", labels,
                           labels.type() == I64 ? I64 : I32, {count});
  Reproducible reproducible;
  checkSpread(stream, kCall, points);
  Array order = primitives::argsort(stream, labels);
  Array sortedLabels = primitives::gather(stream, labels, order);
  std::vector starts = labels.type() == I64
                           ? findStarts<int64_t>(stream, sortedLabels)
                           : findStarts<int32_t>(stream, sortedLabels);
  if (int64_t clusters = std::ssize(starts) - 1;
      clusters < 2 || clusters >= count)
    reject("{}: the number of labels is {}, but must be at least 2, and less "
           "than the {} points",
           kCall, clusters, count);

  Array sorted = primitives::gather(stream, points, order);
  Array tiles = interleave(stream, sorted, kTile),
        quads = interleave(stream, sorted, kQuad);
  Array bounds = upload(stream, starts), scores(stream, points.type(), {count});
  Device device = stream.device();
  int64_t step = rowsPerLaunch(device, count * (points.shape()[1] + kRootCost),
                               kTile * kTilesPerWorker *
                                   dspk::detail::countWorkers(device));
  for (int64_t begin = 0; begin < count; begin += step) {
    int64_t end = std::min(begin + step, count);
    kernels::silhouettes(
        stream, tiles.view().slice(0, begin / kTile, ceilDiv(end, kTile)),
        quads, bounds, order.view().slice(0, begin, end), scores, begin,
        dspk::detail::teamsPerUnit(device) > 1 ? kParts : 1);
    stream.synchronize();
    if (progress)
      progress("silhouette", end, count);
  }
  return scores;
}

double silhouetteScore(Stream &stream, const View &points, const View &labels,
                       const Progress &progress) {
  Array scores = silhouettes(stream, points, labels, progress);
  Reproducible reproducible;
  return downloadReals(stream, primitives::reduce(
                                   stream, primitives::Reduction::Mean, scores))
      .front();
}

} // namespace dspk::cluster
