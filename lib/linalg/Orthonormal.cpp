// The Cholesky QR factorisation, repeated until the rows were nearly
// orthogonal to begin with. The host factors only the small Gram matrix.

#include "lib/linalg/Orthonormal.h"

#include "dspk/Matmul.h"
#include "lib/linalg/Support.h"
#include "pca.dspk.h"

#include <Eigen/Cholesky>

namespace dspk::linalg::detail {
namespace {

using Matrix =
    Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// A round leaves errors of some ulps times the square of its gain, so one with
/// no more gain than this is the last. Less takes more rounds.
constexpr double kHarmlessGain = 2;
/// Each round brings out directions that are some hundred times fainter, so
/// this many are never reached.
constexpr int kMostRounds = 24;
/// A Gram matrix that rounding has left indefinite is raised, first by an ulp
/// and then by this much more each time. Less takes more tries, and more takes
/// more rounds.
constexpr double kShiftGrowth = 16;

/// The inverse of the Cholesky factor of `gram`, whose diagonal is 1.
Matrix invertFactor(const Matrix &gram, double epsilon) {
  Matrix identity = Matrix::Identity(gram.rows(), gram.cols());
  Eigen::LLT<Matrix> factor(gram);
  for (double shift = epsilon; factor.info() != Eigen::Success;
       shift *= kShiftGrowth)
    factor.compute(gram + shift * identity);
  return factor.matrixL().solve(identity);
}

} // namespace

Array orthonormalize(Stream &stream, Array rows) {
  ElementType type = rows.view().type();
  Dims shape = rows.view().shape();
  if (rows.view().empty())
    return rows;
  // Noise of the size of rounding leaves no row exactly among the others.
  kernels::addNoise(stream, rows, epsilonOf(type), /*seed=*/0);
  for (int round = 0; round < kMostRounds; ++round) {
    std::vector products =
        downloadReals(stream, matmul(stream, rows, rows.view().transpose()));
    Eigen::Map<Matrix> gram(products.data(), shape[0], shape[0]);
    Eigen::VectorXd scales = gram.diagonal().cwiseSqrt().cwiseInverse();
    if (!gram.allFinite() || !scales.allFinite())
      break;
    Matrix mix = invertFactor(scales.asDiagonal() * gram * scales.asDiagonal(),
                              epsilonOf(type));
    bool isLast = mix.rowwise().norm().maxCoeff() <= kHarmlessGain;
    mix = mix * scales.asDiagonal();
    std::span weights(mix.data(), static_cast<size_t>(mix.size()));
    rows = matmul(
        stream, uploadReals(stream, weights, type, {shape[0], shape[0]}), rows);
    if (isLast)
      return rows;
  }
  reject("pca: no orthonormal basis was found; 'x' may be too near the ends of "
         "its type's range");
}

} // namespace dspk::linalg::detail
