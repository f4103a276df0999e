// Exact order statistics along an axis, rounded as NumPy's are.
//
// `x` is a vector or a matrix of F32, F64 or I16, on the stream's device and
// with any strides. A result has its shape without `axis`, and its type; but
// what may lie between two elements of I16 is F64. No call waits for the
// stream.

#ifndef DSPK_SELECT_H
#define DSPK_SELECT_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::primitives {

struct SelectOptions {
  size_t axis = 0;
  /// Whether to take the statistic of the absolute values.
  bool absolute = false;
  /// Whether a median or a quantile leaves out NaN. The device then needs F64.
  bool skipNan = false;
};

/// The element that sorting would put at position `k`, with NaN last.
[[nodiscard]] Array kthValue(Stream &stream, const View &x, int64_t k,
                             const SelectOptions &options = {});

/// Of an even count, the mean of the middle two. This and all below give NaN if
/// any element is a NaN that is not skipped, or if there are none.
[[nodiscard]] Array median(Stream &stream, const View &x,
                           const SelectOptions &options = {});

/// The median distance from the median, unscaled.
[[nodiscard]] Array medianAbsoluteDeviation(Stream &stream, const View &x,
                                            size_t axis = 0);

/// What a quantile is that falls between two elements.
enum class QuantileMethod { Linear, Lower, Higher, Midpoint, Nearest };

/// One result for each of `fractions`, in [0, 1], along a new first axis.
[[nodiscard]] Array quantiles(Stream &stream, const View &x,
                              std::span<const double> fractions,
                              QuantileMethod method = QuantileMethod::Linear,
                              const SelectOptions &options = {});

struct SubtractMedianOptions {
  size_t axis = 0;
  /// Whether the median of an even count is the lower of the middle two.
  bool lower = false;
};

/// y = x less its medians along the axis. It takes one pass if that axis has
/// stride 1 in both, and at most 1024 elements.
void subtractMedian(Stream &stream, const View &x, const View &y,
                    const SubtractMedianOptions &options = {});

} // namespace dspk::primitives

#endif // DSPK_SELECT_H
