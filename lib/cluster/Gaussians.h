// The parameters of a mixture, on the host and in double precision.

#ifndef DSPK_LIB_CLUSTER_GAUSSIANS_H
#define DSPK_LIB_CLUSTER_GAUSSIANS_H

#include "dspk/Mixture.h"

namespace dspk::cluster::detail {

/// Sums over the points, each term times its share in a component. All are
/// [K, D] but the products.
struct Moments {
  /// The points are summed as offsets from these.
  std::vector<double> origins;
  /// Of 1, of the offsets and of their squares.
  std::vector<double> zeroth, first, second;
  /// [K, D, D], below the diagonal; empty if the covariances are no matrices.
  std::vector<double> products;
};

/// Each vector is row-major, in the shape that dspk/Mixture.h gives.
struct Gaussians {
  CovarianceType type;
  int64_t count, dimensions;
  std::vector<double> weights, means, covariances, factors;

  bool hasMatrices() const {
    return type == CovarianceType::Full || type == CovarianceType::Tied;
  }
  /// Of the covariances.
  Dims shape() const;

  /// Sets the weights, means and covariances. A component without points gets
  /// the weight of `least` points.
  void estimate(const Moments &moments, double least, double regularization);
  /// Sets the factors from the covariances.
  void factorCovariances();
  /// Sets the factors. It rejects any precision that is not
  /// symmetric and positive definite.
  void setPrecisions(std::vector<double> precisions);
  /// Takes any factors, triangular or not.
  void setFactors(std::vector<double> given);
  /// Sets the covariances from the factors.
  void invertFactors();

  std::vector<double> precisions() const;
  /// For each component, its log weight plus its log density at its mean.
  std::vector<double> logPeaks() const;
};

} // namespace dspk::cluster::detail

#endif // DSPK_LIB_CLUSTER_GAUSSIANS_H
