// Principal component analysis of the rows of a matrix of F32 or F64.

#ifndef DSPK_PCA_H
#define DSPK_PCA_H

#include "dspk/Covariance.h"

namespace dspk::linalg {

struct Pca {
  /// [C]. Zero for Moment::Raw.
  Array mean;
  /// [K, C], orthonormal rows. The largest element of each is positive.
  Array components;
  /// [K], descending: the variance along each component, or the mean square.
  Array variances;
};

/// The first `count` components of `x` [T, C]. Moment::Raw subtracts no mean,
/// and so gives the right singular vectors. It waits for the stream.
[[nodiscard]] Pca fitPca(Stream &stream, const View &x, int64_t count,
                         Moment moment = Moment::Central);

/// [T, K]: the coordinates of each row of `x`, less `mean`, along `components`.
[[nodiscard]] Array project(Stream &stream, const View &x, const View &mean,
                            const View &components);

} // namespace dspk::linalg

#endif // DSPK_PCA_H
