// Principal component analysis of the rows of a matrix of F32 or F64.

#ifndef DSPK_PCA_H
#define DSPK_PCA_H

#include "dspk/Covariance.h"

namespace dspk::linalg {

enum class PcaMethod {
  /// The cheapest method for this shape that resolves every wanted variance.
  Auto,
  /// The covariance's eigenvectors. It loses the variances that are within its
  /// rounding.
  Covariance,
  /// The singular vectors of the data, which keep twice as many digits.
  Svd,
  /// Power iterations from a random start. They may end before they converge.
  Randomized,
};

struct PcaOptions {
  /// Moment::Raw subtracts no mean, and so gives the right singular vectors.
  Moment moment = Moment::Central;
  PcaMethod method = PcaMethod::Auto;
  /// For Randomized: the directions that are followed beyond the wanted ones,
  /// and the most iterations.
  int64_t oversamples = 10;
  int64_t iterations = 7;
  uint64_t seed = 0;
};

struct Pca {
  /// [C]. Zero for Moment::Raw.
  Array mean;
  /// [K, C], orthonormal rows. The largest element of each is positive.
  Array components;
  /// [K], descending: the variance along each component, or the mean square.
  /// From the first that is only rounding, they are 0.
  Array variances;
  /// The sum of the columns' variances, or of their mean squares.
  double totalVariance = 0;
};

/// The first `count` components of `x` [T, C]. It waits for the stream.
[[nodiscard]] Pca fitPca(Stream &stream, const View &x, int64_t count,
                         const PcaOptions &options = {});
[[nodiscard]] Pca fitPca(Stream &stream, const View &x, int64_t count,
                         Moment moment);

/// [T, K]: the coordinates of each row of `x`, less `mean`, along `components`.
[[nodiscard]] Array project(Stream &stream, const View &x, const View &mean,
                            const View &components);

} // namespace dspk::linalg

#endif // DSPK_PCA_H
