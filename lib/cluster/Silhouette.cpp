#include "dspk/Silhouette.h"

#include "lib/cluster/Sample.h"
#include "runtime/support/Diagnostics.h"
#include "silhouette.dspk.h"

#include <numeric>

namespace dspk::cluster {

namespace {

using namespace detail;
using dspk::detail::reject;

constexpr std::string_view kCall = "silhouettes";
/// The points of a segment, at most. Fewer keep more threads busy and round
/// less, and leave more sums to add.
constexpr int64_t kMinSegment = 16, kMaxSegment = 512;
/// A thread of sum_segments may take so many points at once.
constexpr int64_t kPointsPerThread = 4;
/// A square root takes about as long as so many differences.
constexpr int64_t kRootCost = 16;
/// The sums of a launch. More need fewer launches, and more memory.
constexpr int64_t kSumsPerWorker = 1 << 17;

/// Beside the time for all pairs, that of sorting on the host is nothing.
struct Segments {
  Segments(std::span<const int64_t> labels, int64_t longest)
      : order(labels.size()) {
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {},
                      [&](int32_t row) { return std::pair(labels[row], row); });
    for (int32_t i = 0; i < std::ssize(order); ++i) {
      bool startsCluster = i == 0 || labels[order[i]] != labels[order[i - 1]];
      if (startsCluster)
        firsts.push_back(static_cast<int32_t>(starts.size()));
      if (startsCluster || i % longest == 0)
        starts.push_back(i);
    }
    firsts.push_back(static_cast<int32_t>(starts.size()));
    starts.push_back(static_cast<int32_t>(order.size()));
  }

  /// As the kernels take them.
  std::vector<int32_t> order, starts, firsts;
};

std::vector<int64_t> readLabels(Stream &stream, const View &labels,
                                int64_t count) {
  using enum ElementType;
  dspk::detail::checkArray(kCall, "labels", labels,
                           labels.type() == I64 ? I64 : I32, {count});
  if (labels.type() == I64)
    return download<int64_t>(stream, labels);
  std::vector narrow = download<int32_t>(stream, labels);
  return {narrow.begin(), narrow.end()};
}

/// The scores, and their mean.
std::pair<Array, double> score(Stream &stream, const View &points,
                               const View &labels, const Progress &progress) {
  checkPoints(kCall, "points", points);
  int64_t count = points.shape()[0], columns = points.shape()[1];
  if (count == 0)
    reject("{}: there are no points", kCall);
  Device device = stream.device();
  int64_t longest = std::clamp(
      count * count / (kPointsPerThread * dspk::detail::countLanes(device)),
      kMinSegment, kMaxSegment);
  Segments segments(readLabels(stream, labels, count), longest / kQuad * kQuad);
  if (int64_t clusters = std::ssize(segments.firsts) - 1;
      clusters < 2 || clusters >= count)
    reject("{}: the number of labels is {}, but must be at least 2, and less "
           "than the {} points",
           kCall, clusters, count);

  Reproducible reproducible;
  checkScale(stream, kCall, points);
  ElementType type = points.type();
  int64_t all = ceilDiv(count, kTile), parts = segments.firsts.back();
  Array order = upload(stream, segments.order),
        starts = upload(stream, segments.starts),
        firsts = upload(stream, segments.firsts);
  Array tiles(stream, type, {all, kTile * columns}),
      quads(stream, type, {all * kTile / kQuad, kQuad * columns});
  kernels::sortPoints(stream, points, order, tiles, quads);

  int64_t step = std::min(
      {all, rowsPerLaunch(device, kTile * count * (columns + kRootCost), 1),
       ceilDiv(kSumsPerWorker * dspk::detail::countWorkers(device),
               kTile * parts)});
  Array sums(stream, type, {parts, kTile * step}),
      scores(stream, type, {count});
  for (int64_t begin = 0; begin < all; begin += step) {
    int64_t end = std::min(begin + step, all), first = kTile * begin,
            last = std::min(kTile * end, count);
    kernels::sumSegments(stream, tiles.view().slice(0, begin, end), quads,
                         starts, sums.view().slice(1, 0, kTile * end - first));
    kernels::scoreSilhouettes(
        stream, sums.view().slice(1, 0, last - first), starts, firsts,
        order.view().slice(0, first, last), scores, first);
    // The first launch meets every point, so one that is NaN need not wait.
    if (end < all)
      checkTotal(
          stream, kCall, points,
          downloadReals(stream, scores.view().select(0, segments.order[first]))
              .front());
    if (progress)
      progress("silhouette", last, count);
  }
  std::vector each = downloadReals(stream, scores);
  double total = std::reduce(each.begin(), each.end());
  checkTotal(stream, kCall, points, total);
  return {std::move(scores), total / static_cast<double>(count)};
}

} // namespace

Array silhouettes(Stream &stream, const View &points, const View &labels,
                  const Progress &progress) {
  return score(stream, points, labels, progress).first;
}

double silhouetteScore(Stream &stream, const View &points, const View &labels,
                       const Progress &progress) {
  return score(stream, points, labels, progress).second;
}

} // namespace dspk::cluster
