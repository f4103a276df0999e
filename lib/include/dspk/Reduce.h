// Reductions along any axes.
//
// `x` is an array of any real type, on the stream's device and with any
// strides. A result has its shape without the axes that are reduced.

#ifndef DSPK_REDUCE_H
#define DSPK_REDUCE_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::primitives {

enum class Reduction {
  /// In the type of `x`, so integers wrap; but those of 8 or 16 bits give I64,
  /// or U64 if they have no sign.
  Sum,
  /// This and the next two give F64 for integers.
  Mean,
  /// About the mean, so that a large offset cancels nothing.
  Variance,
  StandardDeviation,
  /// NaN if any element is.
  Min,
  Max,
  /// The I64 position of the first NaN, or else of the first extreme. Over
  /// several axes, it counts their elements in row-major order.
  ArgMin,
  ArgMax,
};

struct ReduceOptions {
  size_t axis = 0;
  /// A variance divides by the count less this.
  double ddof = 0;
  /// Any number of axes, in place of `axis`.
  std::optional<Dims> axes;
  /// Whether to leave NaN out, as NumPy's nansum and its kin do. Where nothing
  /// is left, a sum is 0, a position is -1, and any other result is NaN.
  bool skipNan = false;
  /// Whether integers of 32 bits are summed in 64, too.
  bool wideSums = false;
};

/// Sums are added as a tree, so their error hardly grows with the length.
void reduce(Stream &stream, Reduction reduction, const View &x, const View &y,
            const ReduceOptions &options = {});
[[nodiscard]] Array reduce(Stream &stream, Reduction reduction, const View &x,
                           const ReduceOptions &options = {});

/// Whether any of the results `y` of this reduction had too few numbers: none,
/// or for a variance no more than `ddof`. That is when NumPy warns. It waits
/// for the stream only if it has to look for NaN.
[[nodiscard]] bool lacksNumbers(Stream &stream, Reduction reduction,
                                const View &x, const View &y,
                                const ReduceOptions &options = {});

} // namespace dspk::primitives

#endif // DSPK_REDUCE_H
