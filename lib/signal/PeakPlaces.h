// The search that detectPeaks and spike detection share.

#ifndef DSPK_LIB_SIGNAL_PEAK_PLACES_H
#define DSPK_LIB_SIGNAL_PEAK_PLACES_H

#include "dspk/Peaks.h"
#include "dspk/Range.h"

namespace dspk::signal::detail {

struct PeakSearch {
  /// The samples that may be peaks.
  Range samples;
  int64_t distance;
  Polarity polarity = Polarity::Positive;
  /// Whether places count through [C, samples], and not [samples, C].
  bool byChannel = false;
};

/// I64, ascending: the places of the peaks of the real `x` [T, C]. All arrays
/// are on the device.
Array findPeakPlaces(Stream &stream, const View &x, const View &thresholds,
                     const View &neighbors, const PeakSearch &search);

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_PEAK_PLACES_H
