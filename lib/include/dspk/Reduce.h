// Reductions along an axis.
//
// `x` is a vector or a matrix of F32, F64, I32 or I64, on the stream's device
// and with any strides. A result has its shape without `axis`.

#ifndef DSPK_REDUCE_H
#define DSPK_REDUCE_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::primitives {

enum class Reduction {
  /// In the type of `x`, so integers wrap.
  Sum,
  /// This and the next two take only floats.
  Mean,
  /// About the mean, which a first pass finds.
  Variance,
  StandardDeviation,
  /// NaN if any element is.
  Min,
  Max,
  /// The I64 position of the first NaN, or else of the first extreme.
  ArgMin,
  ArgMax,
};

struct ReduceOptions {
  size_t axis = 0;
  /// A variance divides by the count less this.
  double ddof = 0;
};

/// Sums are added as a tree, so their error hardly grows with the length.
void reduce(Stream &stream, Reduction reduction, const View &x, const View &y,
            const ReduceOptions &options = {});
[[nodiscard]] Array reduce(Stream &stream, Reduction reduction, const View &x,
                           const ReduceOptions &options = {});

} // namespace dspk::primitives

#endif // DSPK_REDUCE_H
