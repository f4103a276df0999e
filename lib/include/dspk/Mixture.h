// Mixtures of Gaussians, fitted by expectation and maximisation. The rules of
// dspk/Cluster.h apply, and the meanings are scikit-learn's.

#ifndef DSPK_MIXTURE_H
#define DSPK_MIXTURE_H

#include "dspk/Buffer.h"
#include "dspk/Progress.h"
#include "dspk/Stream.h"

#include <limits>
#include <optional>
#include <vector>

namespace dspk::cluster {

/// What the K components' covariances are. Each comment has their shape, which
/// is also that of the precisions and their factors.
enum class CovarianceType {
  /// [K, D, D].
  Full,
  /// [D, D]: one for all.
  Tied,
  /// [K, D].
  Diagonal,
  /// [K].
  Spherical,
};

/// What defines a mixture. Its arrays are F32 or F64.
struct MixtureView {
  CovarianceType type;
  /// [K] and [K, D].
  View weights, means;
  /// A precision, the inverse of a covariance, is its factor times that
  /// factor's transpose.
  View factors;
};

/// Where the first estimate of the components comes from.
enum class MixtureStart {
  /// The clusters of k-means.
  KMeans,
  /// One point each, picked by k-means++ or at random.
  PlusPlus,
  RandomPoints,
  /// A random share of every point.
  RandomShares,
};

struct MixtureOptions {
  CovarianceType type = CovarianceType::Full;
  uint64_t seed = 0;
  /// Runs from different starts, of which the most likely is kept.
  int64_t restarts = 1;
  int64_t maxIterations = 100;
  /// A run ends once the mean log likelihood changes by less.
  double tolerance = 1e-3;
  /// Is added to every variance, so that none is zero.
  double regularization = 1e-6;
  MixtureStart start = MixtureStart::KMeans;
  /// Each replaces that part of the first estimate. Give either the precisions
  /// or their factors.
  std::optional<View> weights, means, precisions, factors;
  /// The mean log likelihood that an earlier fit reached, if this continues it.
  double reached = -std::numeric_limits<double>::infinity();
  Progress progress;
};

/// In the points' type, and on their device.
struct Mixture {
  CovarianceType type = CovarianceType::Full;
  /// The factors of matrices are upper triangular.
  Array weights, means, covariances, precisions, factors;
  /// [N] of I32: each point's most likely component.
  Array labels;
  /// The mean log likelihood before each iteration.
  std::vector<double> history;
  bool converged = false;

  MixtureView view() const { return {type, weights, means, factors}; }
};

[[nodiscard]] Mixture fitMixture(Stream &stream, const View &points,
                                 int64_t components,
                                 const MixtureOptions &options = {});

struct MixtureScores {
  /// [N] of I32: each point's most likely component.
  Array labels;
  /// [N]: the log of the mixture's density at each point, and their mean.
  Array logLikelihoods;
  double mean = 0;
  /// [N, K]: how likely it is that a point came from each component.
  std::optional<Array> probabilities;
};

[[nodiscard]] MixtureScores scoreMixture(Stream &stream, const View &points,
                                         const MixtureView &mixture,
                                         bool withProbabilities = false);

} // namespace dspk::cluster

#endif // DSPK_MIXTURE_H
