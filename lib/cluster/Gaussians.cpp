#include "lib/cluster/Gaussians.h"

#include "runtime/support/Diagnostics.h"
#include "runtime/support/Process.h"

#include <Eigen/Cholesky>
#include <cmath>
#include <numbers>
#include <numeric>

namespace dspk::cluster::detail {

namespace {

using dspk::detail::reject;
/// It reads each row-major matrix as its transpose, so factors are lower
/// triangular here.
using Matrix = Eigen::Map<Eigen::MatrixXd>;

/// How far from symmetric a given precision may be, relative to its size.
constexpr double kAsymmetry = 1e-5;
/// Columns that are solved for together. More waste work on the zeros of a
/// triangle, and fewer reuse less of the cache.
constexpr int64_t kSolvedColumns = 32;

template <typename Visit>
void eachMatrix(std::vector<double> &values, int64_t size, Visit visit) {
  for (int64_t first = 0; first < std::ssize(values); first += size * size) {
    dspk::detail::checkForInterrupt();
    visit(Matrix(&values[first], size, size));
  }
}

Eigen::MatrixXd invertLower(const Eigen::MatrixXd &lower) {
  int64_t size = lower.rows();
  Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(size, size);
  for (int64_t first = 0; first < size; first += kSolvedColumns) {
    int64_t rest = size - first;
    lower.bottomRightCorner(rest, rest)
        .triangularView<Eigen::Lower>()
        .solveInPlace(
            inverse.block(first, first, rest, std::min(kSolvedColumns, rest)));
  }
  return inverse;
}

/// Empty unless `matrix` is positive definite.
std::optional<Eigen::MatrixXd> cholesky(const Eigen::MatrixXd &matrix) {
  Eigen::LLT<Eigen::MatrixXd> solver(matrix);
  if (solver.info() != Eigen::Success || !solver.matrixLLT().allFinite())
    return std::nullopt;
  return solver.matrixL();
}

[[noreturn]] void rejectCollapse() {
  reject("fitMixture: a covariance is not positive definite, as when a "
         "component has few distinct points; use fewer components, a larger "
         "regularization (reg_covar), scaled columns or float64");
}

[[noreturn]] void rejectPrecision() {
  reject("a mixture's precisions must be symmetric and positive definite");
}

} // namespace

Dims Gaussians::shape() const {
  switch (type) {
  case CovarianceType::Full:
    return {count, dimensions, dimensions};
  case CovarianceType::Tied:
    return {dimensions, dimensions};
  case CovarianceType::Diagonal:
    return {count, dimensions};
  case CovarianceType::Spherical:
    return {count};
  }
  reject("a mixture's covariance type is unknown");
}

void Gaussians::estimate(const Moments &moments, double least,
                         double regularization) {
  int64_t size = dimensions;
  weights.resize(count);
  for (int64_t k = 0; k < count; ++k)
    weights[k] = moments.zeroth[k * size] + least;
  double total = std::reduce(weights.begin(), weights.end());
  Dims lengths = shape();
  covariances.assign(std::reduce(lengths.begin(), lengths.end(), int64_t{1},
                                 std::multiplies()),
                     0);
  means = moments.origins;
  for (int64_t k = 0; k < count; ++k) {
    bool isTied = type == CovarianceType::Tied;
    double weight = weights[k], divisor = isTied ? total : weight;
    const double *first = &moments.first[k * size];
    for (int64_t i = 0; i < size; ++i) {
      double step = first[i] / weight;
      means[k * size + i] += step;
      double variance =
          std::max(moments.second[k * size + i] - step * first[i], 0.0) /
              divisor +
          (isTied && k > 0 ? 0 : regularization);
      if (type == CovarianceType::Spherical) {
        covariances[k] += variance / static_cast<double>(size);
      } else if (type == CovarianceType::Diagonal) {
        covariances[k * size + i] = variance;
      } else {
        Matrix matrix(&covariances[isTied ? 0 : k * size * size], size, size);
        const double *products = &moments.products[(k * size + i) * size];
        matrix(i, i) += variance;
        for (int64_t j = 0; j < i; ++j)
          matrix(i, j) = matrix(j, i) +=
              (products[j] - step * first[j]) / divisor;
      }
    }
    weights[k] /= total;
  }
}

void Gaussians::factorCovariances() {
  factors = covariances;
  if (hasMatrices())
    return eachMatrix(factors, dimensions, [](Matrix matrix) {
      std::optional lower = cholesky(matrix);
      if (!lower)
        rejectCollapse();
      matrix = invertLower(*lower);
    });
  for (double &factor : factors) {
    if (!(factor > 0))
      rejectCollapse();
    factor = 1 / std::sqrt(factor);
  }
}

void Gaussians::setPrecisions(std::vector<double> precisions) {
  factors = std::move(precisions);
  if (hasMatrices())
    return eachMatrix(factors, dimensions, [](Matrix matrix) {
      // With both axes reversed, the other triangle comes out.
      std::optional lower = cholesky(matrix.reverse());
      if (!lower || !matrix.isApprox(matrix.transpose(), kAsymmetry))
        rejectPrecision();
      matrix = lower->reverse().transpose();
    });
  for (double &factor : factors) {
    if (!(factor > 0) || std::isinf(factor))
      rejectPrecision();
    factor = std::sqrt(factor);
  }
}

void Gaussians::setFactors(std::vector<double> given) {
  factors = std::move(given);
  bool suit = hasMatrices();
  if (suit)
    eachMatrix(factors, dimensions, [&](Matrix matrix) {
      suit &= matrix.allFinite() && matrix.isLowerTriangular(0) &&
              matrix.diagonal().minCoeff() > 0;
    });
  if (!suit)
    setPrecisions(precisions());
}

void Gaussians::invertFactors() {
  covariances = factors;
  if (hasMatrices())
    return eachMatrix(covariances, dimensions, [](Matrix matrix) {
      Eigen::MatrixXd lower = invertLower(matrix);
      matrix = lower * lower.transpose();
    });
  for (double &value : covariances)
    value = 1 / (value * value);
}

std::vector<double> Gaussians::precisions() const {
  std::vector result = factors;
  if (hasMatrices())
    eachMatrix(result, dimensions, [](Matrix matrix) {
      Eigen::MatrixXd upper = matrix.transpose();
      matrix = upper * upper.transpose();
    });
  else
    for (double &value : result)
      value *= value;
  return result;
}

std::vector<double> Gaussians::logPeaks() const {
  int64_t size = dimensions;
  auto diagonal = [&](int64_t k, int64_t d) {
    if (hasMatrices())
      return factors[((type == CovarianceType::Tied ? 0 : k) * size + d) *
                         size +
                     d];
    return factors[type == CovarianceType::Diagonal ? k * size + d : k];
  };
  const double unit = 0.5 * std::log(2 * std::numbers::pi);
  std::vector<double> peaks;
  for (int64_t k = 0; k < count; ++k) {
    peaks.push_back(std::log(weights[k]));
    for (int64_t d = 0; d < size; ++d)
      peaks.back() += std::log(diagonal(k, d)) - unit;
  }
  return peaks;
}

} // namespace dspk::cluster::detail
