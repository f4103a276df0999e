// The maxima are marked and compacted. Each condition then measures those that
// are left, and compacts all that is known of them.

#include "dspk/FindPeaks.h"

#include "dspk/Compact.h"
#include "find_peaks.dspk.h"
#include "lib/primitives/Rows.h"
#include "lib/signal/Samples.h"

#include <algorithm>
#include <cmath>

namespace dspk::signal {
namespace {

using dspk::detail::checkArray;
using dspk::detail::download;
using dspk::detail::reject;
using dspk::detail::zeros;
using enum ElementType;

/// The blocks of one level that make one of the next, in find_peaks.mlir.
constexpr int64_t kBlock = 16;

/// A signal, and the table of what has been measured at its peaks.
class PeakTable {
public:
  PeakTable(Stream &stream, std::string_view call, const View &signal)
      : stream(stream), call(call),
        samples(stream, checked(call, signal).insertAxis(1),
                detail::resultType(signal)),
        x(samples.view().select(1, 0)) {}

  void findMaxima(const PeakConditions &conditions);
  /// Drops, with the next compact(), the peaks where the property is outside.
  void limit(const char *property, const std::optional<PeakInterval> &interval);
  void compact();
  void thin(double distance);
  void measureProminences(const View &peaks, std::optional<int64_t> window);
  void measureWidths(const View &peaks, const Prominences &of, double share);
  void checkPeaks(const View &peaks);

  View operator[](const char *name) const { return found.vectors.at(name); }
  void forget(const char *name) { found.vectors.erase(name); }
  PeakProperties take() { return std::move(found); }

private:
  static const View &checked(std::string_view call, const View &signal);
  /// A new property, or if it is not `wanted` an empty vector.
  View add(const char *name, ElementType type, int64_t count,
           bool wanted = true);
  View blockBounds();

  Stream &stream;
  std::string_view call;
  detail::RealSamples samples;
  View x;
  PeakProperties found;
  std::optional<Array> marks, bounds;
};

const View &PeakTable::checked(std::string_view call, const View &signal) {
  if (signal.rank() != 1)
    reject("{}: 'x' has shape {}, but must be a 1-D array", call,
           toString(signal.shape()));
  detail::checkTypes(call, signal, detail::resultType(signal));
  return signal;
}

void PeakTable::checkPeaks(const View &peaks) {
  if (peaks.rank() != 1 || peaks.type() != I64)
    reject("{}: 'peaks' is {} {}, but must be a 1-D array of i64", call,
           toString(peaks.type()), toString(peaks.shape()));
  if (peaks.empty())
    return;
  auto [least, largest] = primitives::detail::readRange(stream, peaks);
  if (least < 0 || largest >= x.shape()[0])
    reject("{}: peak {} is not a valid index for 'x' of {} samples", call,
           least < 0 ? least : largest, x.shape()[0]);
}

View PeakTable::add(const char *name, ElementType type, int64_t count,
                    bool wanted) {
  if (!wanted)
    return View(static_cast<void *>(nullptr), type, {0}, {}, stream.device());
  return found.vectors[name] = Array(stream, type, {count});
}

void PeakTable::findMaxima(const PeakConditions &conditions) {
  // The commonest condition applies at once, which spares listing the others.
  double least = -INFINITY;
  if (conditions.height && conditions.height->least)
    if (const auto *number = std::get_if<double>(&*conditions.height->least))
      least = x.type() == F32 ? static_cast<float>(*number) : *number;
  Array starts(stream, U8, x.shape());
  kernels::markMaxima(stream, x, starts, least);
  Array lefts = primitives::find(stream, starts);

  int64_t count = lefts.view().elementCount();
  bool plateaus = conditions.plateauSize.has_value();
  bool thresholds = conditions.threshold.has_value();
  kernels::describeMaxima(
      stream, x, lefts, add("peaks", I64, count),
      add("right_edges", I64, count, plateaus),
      add("plateau_sizes", I64, count, plateaus),
      add("peak_heights", F64, count, conditions.height || conditions.distance),
      add("left_thresholds", F64, count, thresholds),
      add("right_thresholds", F64, count, thresholds));
  if (plateaus)
    found.vectors["left_edges"] = std::move(lefts);
}

void PeakTable::limit(const char *property,
                      const std::optional<PeakInterval> &interval) {
  if (!interval || (!interval->least && !interval->most))
    return;
  auto split = [&](const std::optional<PeakLimit> &side, double otherwise) {
    const View *vector = side ? std::get_if<View>(&*side) : nullptr;
    if (!vector)
      return std::pair(detail::noArray(stream.device(), F64),
                       side ? std::get<double>(*side) : otherwise);
    checkArray(call, "a limit", *vector, F64, x.shape());
    return std::pair(*vector, otherwise);
  };
  auto [lows, low] = split(interval->least, -INFINITY);
  auto [highs, high] = split(interval->most, INFINITY);
  View peaks = (*this)["peaks"];
  bool begun = marks.has_value();
  if (!marks)
    marks.emplace(stream, U8, peaks.shape());
  kernels::limitPeaks(stream, (*this)[property], peaks, lows, highs, *marks,
                      begun, low, high);
}

void PeakTable::compact() {
  if (!marks)
    return;
  Array kept = primitives::find(stream, *marks);
  if (kept.view().shape() != marks->view().shape())
    for (auto &[name, vector] : found.vectors)
      vector = primitives::detail::gatherUnchecked(stream, vector, kept, 0);
  marks.reset();
}

void PeakTable::thin(double distance) {
  auto apart = static_cast<int64_t>(
      std::min(std::ceil(distance), static_cast<double>(x.shape()[0])));
  View peaks = (*this)["peaks"], heights = (*this)["peak_heights"];
  Array summits(stream, U8, peaks.shape());
  kernels::markSummits(stream, peaks, heights, summits, apart);
  kernels::thinPeaks(stream, peaks, heights, summits,
                     marks.emplace(stream, U8, peaks.shape()), apart);
}

View PeakTable::blockBounds() {
  if (bounds)
    return *bounds;
  int64_t blocks = x.shape()[0] / kBlock;
  // A level and the one below it do not overlap.
  View all = bounds.emplace(stream, x.type(), Dims{2, 2 * blocks}, Dims{1, 2});
  for (View highs = x, lows = x; blocks > 0; blocks /= kBlock) {
    View level = all.slice(1, blocks, 2 * blocks);
    kernels::boundBlocks(stream, detail::splitAxis(highs, 0, kBlock),
                         detail::splitAxis(lows, 0, kBlock), level);
    highs = level.select(0, 0);
    lows = level.select(0, 1);
  }
  return all;
}

void PeakTable::measureProminences(const View &peaks,
                                   std::optional<int64_t> window) {
  if (window && *window < 2)
    reject("{}: the window, wlen, is {}, but must be larger than 1", call,
           *window);
  int64_t count = peaks.shape()[0], length = x.shape()[0];
  Array flat = zeros(stream, I32, {1});
  kernels::measureProminences(
      stream, x, blockBounds(), peaks, add("prominences", F64, count),
      add("left_bases", I64, count), add("right_bases", I64, count), flat,
      window ? std::min(*window / 2, length) : length);
  found.zeroProminence = download<int32_t>(stream, flat)[0] != 0;
}

void PeakTable::measureWidths(const View &peaks, const Prominences &of,
                              double share) {
  if (share < 0)
    reject("{}: rel_height is {}, but must not be negative", call, share);
  checkArray(call, "prominences", of.prominences, F64, peaks.shape());
  checkArray(call, "leftBases", of.leftBases, I64, peaks.shape());
  checkArray(call, "rightBases", of.rightBases, I64, peaks.shape());
  int64_t count = peaks.shape()[0];
  Array faults = zeros(stream, I32, {2});
  kernels::measureWidths(stream, x, blockBounds(), peaks, of.prominences,
                         of.leftBases, of.rightBases, add("widths", F64, count),
                         add("width_heights", F64, count),
                         add("left_ips", F64, count),
                         add("right_ips", F64, count), faults, share);
  std::vector flags = download<int32_t>(stream, faults);
  if (flags[1] != 0)
    reject("{}: the prominence data is invalid for peaks that do not lie "
           "between their bases, inside 'x'",
           call);
  found.zeroWidth = flags[0] != 0;
}

} // namespace

PeakProperties findPeaks(Stream &stream, const View &x,
                         const PeakConditions &conditions) {
  PeakTable table(stream, "findPeaks", x);
  if (conditions.distance && !(*conditions.distance >= 1))
    reject("findPeaks: 'distance' is {}, but must be at least 1",
           *conditions.distance);
  table.findMaxima(conditions);
  table.limit("plateau_sizes", conditions.plateauSize);
  table.limit("peak_heights", conditions.height);
  table.limit("left_thresholds", conditions.threshold);
  table.limit("right_thresholds", conditions.threshold);
  table.compact();
  if (conditions.distance)
    table.thin(*conditions.distance);
  if (!conditions.height)
    table.forget("peak_heights");
  table.compact();
  if (conditions.prominence || conditions.width)
    table.measureProminences(table["peaks"], conditions.window);
  table.limit("prominences", conditions.prominence);
  table.compact();
  if (conditions.width)
    table.measureWidths(
        table["peaks"],
        {table["prominences"], table["left_bases"], table["right_bases"]},
        conditions.relativeHeight);
  table.limit("widths", conditions.width);
  table.compact();
  return table.take();
}

PeakProperties peakProminences(Stream &stream, const View &x, const View &peaks,
                               std::optional<int64_t> window) {
  PeakTable table(stream, "peakProminences", x);
  table.checkPeaks(peaks);
  table.measureProminences(peaks, window);
  return table.take();
}

PeakProperties peakWidths(Stream &stream, const View &x, const View &peaks,
                          const Prominences &prominences,
                          double relativeHeight) {
  PeakTable table(stream, "peakWidths", x);
  table.checkPeaks(peaks);
  table.measureWidths(peaks, prominences, relativeHeight);
  return table.take();
}

} // namespace dspk::signal
