// The moving statistics that are folds: sums, extremes and variances.

#ifndef DSPK_LIB_SIGNAL_MOVINGFOLDS_H
#define DSPK_LIB_SIGNAL_MOVINGFOLDS_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::signal::detail {

struct Fold {
  enum class Kind { Sum, Maximum, Variance };
  Kind kind = Kind::Sum;
  /// Whether a sum takes the squares of the samples, and a maximum their
  /// negatives.
  bool alters = false;
  /// The result is multiplied by this, and then perhaps its root is taken.
  double scale = 1;
  bool roots = false;
};

/// Folds each window of the matrix `x` into `y`, which is not empty. `x` is of
/// any type that arrange() makes into that of `y`. The parts of complex numbers
/// are folded apart.
void foldWindows(Stream &stream, const Fold &fold, const View &x,
                 int64_t window, const View &y);

/// Sums the two parts of each number in a complex matrix, as `fold` says.
void addParts(Stream &stream, const Fold &fold, const View &z, const View &y);

} // namespace dspk::signal::detail

#endif // DSPK_LIB_SIGNAL_MOVINGFOLDS_H
