// The moments of a whole table [T, C], for the calls that build on them.

#ifndef DSPK_LIB_LINALG_MOMENTS_H
#define DSPK_LIB_LINALG_MOMENTS_H

#include "dspk/Covariance.h"

namespace dspk::linalg::detail {

/// [2, C]: the mean as rounded, and what rounding lost. `x` is not empty.
[[nodiscard]] Array findMean(Stream &stream, const View &x);

struct Moments {
  /// [C, C], over T - ddof.
  Array products;
  /// [C], within `storage`.
  View mean;
  Array storage;
};

[[nodiscard]] Moments findMoments(Stream &stream, const View &x, Moment moment,
                                  int64_t ddof);

} // namespace dspk::linalg::detail

#endif // DSPK_LIB_LINALG_MOMENTS_H
