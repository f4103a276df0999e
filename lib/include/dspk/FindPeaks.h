// The local maxima of a vector and their properties, as in scipy.signal.
//
// `x` is F32, F64, I16 or U16. Places and counts are I64, and all other
// properties F64. Each call waits for the stream.

#ifndef DSPK_FINDPEAKS_H
#define DSPK_FINDPEAKS_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <map>
#include <optional>
#include <string>
#include <variant>

namespace dspk::signal {

/// A number, or an F64 vector with one for each sample.
using PeakLimit = std::variant<double, View>;

/// Both limits belong to it. With neither, the property is only measured.
struct PeakInterval {
  std::optional<PeakLimit> least, most;
};

/// They apply in this order, and each adds the properties that it names.
struct PeakConditions {
  /// "plateau_sizes", "left_edges", "right_edges": the run of equal samples.
  std::optional<PeakInterval> plateauSize;
  /// "peak_heights".
  std::optional<PeakInterval> height;
  /// "left_thresholds", "right_thresholds": the heights above both neighbours.
  std::optional<PeakInterval> threshold;
  /// From the highest peak down, those nearer than this to a kept one are
  /// dropped. Of equals, the later counts as higher.
  std::optional<double> distance;
  /// Those of peakProminences(), which `width` adds too.
  std::optional<PeakInterval> prominence;
  /// Those of peakWidths().
  std::optional<PeakInterval> width;

  /// For peakProminences().
  std::optional<int64_t> window;
  /// For peakWidths().
  double relativeHeight = 0.5;
};

struct PeakProperties {
  /// Each has an element for each peak.
  std::map<std::string, Array> vectors;
  /// Whether a peak had a prominence or a width of 0, as a mistaken place or
  /// too short a window gives.
  bool zeroProminence = false;
  bool zeroWidth = false;
};

/// "peaks" has the middle of each run of equal samples that is higher than both
/// its neighbours, and meets the conditions.
[[nodiscard]] PeakProperties findPeaks(Stream &stream, const View &x,
                                       const PeakConditions &conditions = {});

/// "left_bases" and "right_bases" are the lowest samples before a higher one
/// than the peak, within a `window` around it. "prominences" are the heights
/// above the higher base.
[[nodiscard]] PeakProperties
peakProminences(Stream &stream, const View &x, const View &peaks,
                std::optional<int64_t> window = {});

struct Prominences {
  View prominences, leftBases, rightBases;
};

/// "width_heights" lie `relativeHeight` times the prominence below the peaks.
/// The signal crosses them at "left_ips" and "right_ips", "widths" apart.
[[nodiscard]] PeakProperties peakWidths(Stream &stream, const View &x,
                                        const View &peaks,
                                        const Prominences &prominences,
                                        double relativeHeight = 0.5);

} // namespace dspk::signal

#endif // DSPK_FINDPEAKS_H
