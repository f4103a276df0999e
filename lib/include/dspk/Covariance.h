// The covariance of a signal's channels, at once or window by window.
//
// A signal is a matrix of F32 or F64 in any layout, with time along `axis`.
// Neither its length nor a large offset costs digits.

#ifndef DSPK_COVARIANCE_H
#define DSPK_COVARIANCE_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

namespace dspk::linalg {

enum class Moment {
  /// Of the deviations from each channel's mean: the covariance.
  Central,
  /// Of the samples as they are: the second moment.
  Raw,
};

/// Sums the products of channels over the windows that it is given. Its state
/// stays on the device, and the host never waits.
class CovarianceAccumulator {
public:
  /// Work is queued on `stream`.
  CovarianceAccumulator(Stream stream, ElementType type, int64_t channels,
                        Moment moment = Moment::Central);

  /// Windows may differ in length, and need not be adjacent.
  void add(const View &x, size_t axis = 0);

  /// The samples added so far.
  int64_t count() const { return samples; }
  /// Of each channel over all windows.
  [[nodiscard]] Array mean();
  /// The sums over count() - ddof, which must be positive. It is [C, C], and
  /// exactly symmetric. More windows may follow.
  [[nodiscard]] Array covariance(int64_t ddof = 1);

private:
  void addWindow(const View &x, int64_t sliceLength);

  Stream stream;
  Moment moment;
  int64_t samples = 0;
  /// Each is a rounded value, then what the rounding lost: [2, C], [2, C, C].
  Array means;
  Array products;
};

struct CovarianceOptions {
  size_t axis = 0;
  /// The divisor is the number of samples less this.
  int64_t ddof = 1;
};

[[nodiscard]] Array covariance(Stream &stream, const View &x,
                               const CovarianceOptions &options = {});

/// The mean of the products of channels, with nothing subtracted.
[[nodiscard]] Array secondMoment(Stream &stream, const View &x,
                                 size_t axis = 0);

/// Pearson's coefficients. Those of a constant channel are NaN.
[[nodiscard]] Array correlation(Stream &stream, const View &x, size_t axis = 0);

} // namespace dspk::linalg

#endif // DSPK_COVARIANCE_H
