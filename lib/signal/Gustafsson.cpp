// The results are linear in the two states. The host finds, from the filter
// alone, the matrices that take the difference between the two orders of passes
// from rest to the best states, and those to a correction of the result.

#include "lib/signal/Gustafsson.h"

#include "lib/signal/DirectForm.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"

#include <Eigen/SVD>

namespace dspk::signal::detail {
namespace {

using Matrix = Eigen::MatrixXcd;

/// What the states at the start and at the end add to the two results.
struct Effects {
  /// To that of the forward pass first, and to the difference from the other.
  Matrix result, difference;
};

/// Over `length` samples, with a column for each value of each state.
Effects findEffects(const Ratio &ratio, int64_t length) {
  int64_t order = ratio.order();
  // A state's own output, and that reversed and filtered again.
  Matrix once = Matrix::Zero(length, order), twice(length, order);
  for (int64_t n = 0; n < order; ++n) {
    Complexes state(order);
    state[n] = 1;
    ratio.filter(std::span(once.col(n).data(), length), state);
    twice.col(n) = once.col(n).reverse();
    ratio.filter(std::span(twice.col(n).data(), length), {});
  }
  Effects effects{Matrix(length, 2 * order), Matrix(length, 2 * order)};
  effects.result << twice.colwise().reverse(), once.colwise().reverse();
  effects.difference << once, twice;
  effects.difference = effects.result - effects.difference;
  return effects;
}

Matrix pseudoInverse(const Matrix &matrix) {
  Eigen::JacobiSVD<Matrix> svd(matrix,
                               Eigen::ComputeThinU | Eigen::ComputeThinV);
  if (svd.info() != Eigen::Success)
    dspk::detail::reject("filtfilt: the filter's response is not finite");
  Eigen::Index rank = svd.rank();
  Matrix scaled = svd.matrixV().leftCols(rank) *
                  svd.singularValues().head(rank).cwiseInverse().asDiagonal();
  return scaled.lazyProduct(svd.matrixU().leftCols(rank).adjoint());
}

Array upload(Stream &stream, const Matrix &matrix, ElementType type) {
  Matrix rows = matrix.transpose();
  return uploadNumbers(stream, {rows.data(), rows.data() + rows.size()}, type,
                       {matrix.rows(), matrix.cols()});
}

} // namespace

void filterByGustafsson(Stream &stream, const View &x, const Ratio &ratio,
                        const View &y, std::optional<int64_t> responseLength) {
  if (y.empty())
    return;
  using enum ElementType;
  ElementType wide = isComplex(y.type()) ? C128 : F64;
  std::shared_ptr filter = DirectForm::of(stream, {ratio});
  auto pass = [&](const View &from, bool backward) {
    Array to = allocateLike(stream, y, wide);
    Array state = filter->startingState(stream, to);
    filter->run(stream, backward ? from.reverse(0) : from,
                backward ? to.view().reverse(0) : to.view(), state);
    return to;
  };
  Array result = pass(pass(x, false), true);
  int64_t samples = y.shape()[0], order = ratio.order();
  if (order == 0)
    return arrange(stream, result, y);
  Array other = pass(pass(x, true), false);

  int64_t length = responseLength.value_or(samples);
  if (2 * length >= samples)
    length = samples;
  length = std::min(length, ratio.findMemory(samples / 2).value_or(samples));
  // The ends are solved apart, unless each state reaches all the signal.
  bool areApart = 2 * length < samples;
  if (!areApart)
    length = samples;
  Effects effects = findEffects(ratio, length);

  ElementType number = ratio.isComplex() ? C128 : F64;
  auto correct = [&](int64_t first, int64_t column, int64_t columns) {
    auto densePart = [&](const View &signal) {
      return denseCopy(stream, signal.slice(0, first, first + length), wide);
    };
    Array own = densePart(result);
    Matrix inverse =
        pseudoInverse(effects.difference.middleCols(column, columns));
    Array states(stream, wide, {columns, y.shape()[1]});
    mix(stream, upload(stream, inverse, number), densePart(other), states,
        false);
    mix(stream, upload(stream, -inverse, number), own, states, true);
    mix(stream,
        upload(stream, effects.result.middleCols(column, columns), number),
        states, own, true);
    arrange(stream, own, y.slice(0, first, first + length));
  };
  if (!areApart)
    return correct(0, 0, 2 * order);
  arrange(stream, result, y);
  correct(0, 0, order);
  correct(samples - length, order, order);
}

} // namespace dspk::signal::detail
