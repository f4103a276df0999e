// Jacobi's method. kernels_src/linalg/jacobi.mlir describes it.

#include "jacobi.dspk.h"
#include "lib/linalg/Eigensolvers.h"
#include "lib/linalg/Support.h"

#include <cmath>

namespace dspk::linalg::detail {
namespace {

/// The kernels' rows in a block, and in a pivot.
constexpr int32_t kBlock = 16;
constexpr int32_t kPivot = 2 * kBlock;
static_assert(kPivot == kJacobiInOneLaunch);

/// As judge_jacobi numbers them.
enum class State : int32_t { Diagonal, Unsettled, NotFinite };

/// A batch of matrices on its way to being diagonal.
class Jacobi {
public:
  Jacobi(Stream &stream, const View &batch, bool withVectors);

  void diagonalize(int maxSweeps);
  void sortInto(const View &values, const View &vectors);

private:
  void sweepBlocks();
  /// Waits for the stream. Returns a matrix that is not yet diagonal, if any.
  std::optional<int64_t> findUnsettled();

  Stream &stream;
  ElementType type;
  int64_t count;
  int64_t order;
  double tolerance;
  Array matrices;
  /// The eigenvectors as rows, which are empty if none are wanted.
  Array basis;
};

Jacobi::Jacobi(Stream &stream, const View &batch, bool withVectors)
    : stream(stream), type(batch.type()), count(batch.shape()[0]),
      order(batch.shape()[1]),
      tolerance(std::sqrt(static_cast<double>(order)) * epsilonOf(type)),
      matrices(stream, type, batch.shape()),
      basis(stream, type, {count, order, withVectors ? order : 0}) {
  kernels::startJacobi(stream, batch, matrices, basis);
}

void Jacobi::diagonalize(int maxSweeps) {
  int sweeps = 0;
  if (order <= kPivot) {
    Array turned(stream, ElementType::I32, {count});
    kernels::turnPivots(stream, matrices, basis, turned, maxSweeps, /*shift=*/0,
                        tolerance, /*diagonal=*/1);
    sweeps = maxSweeps;
  }
  for (; std::optional<int64_t> matrix = findUnsettled(); ++sweeps) {
    if (sweeps == maxSweeps)
      reject("eigh: matrix {} did not converge in {} sweeps", *matrix, sweeps);
    sweepBlocks();
  }
}

void Jacobi::sweepBlocks() {
  int64_t pairs = ceilDiv(order, kPivot);
  Array turns(stream, type, {count * pairs, kPivot, kPivot});
  Array turned(stream, ElementType::I32, {count * pairs});
  View turnsByMatrix = turns.view().reshape({count, pairs, kPivot, kPivot});
  View turnedByMatrix = turned.view().reshape({count, pairs});
  for (int32_t round = 0; round < 2 * pairs - 1; ++round) {
    kernels::turnPivots(stream, matrices, turns, turned, /*sweeps=*/1,
                        round * kBlock, tolerance, /*diagonal=*/0);
    kernels::applyTurns(stream, matrices, basis, turnsByMatrix, turnedByMatrix,
                        round * kBlock);
  }
}

std::optional<int64_t> Jacobi::findUnsettled() {
  Array onDevice = zeros(stream, ElementType::I32, {count});
  kernels::judgeJacobi(stream, matrices, onDevice, tolerance);
  std::vector<State> states(static_cast<size_t>(count));
  stream.copy(onDevice, View(states.data(), ElementType::I32, {count}));
  stream.synchronize();

  auto worst = std::ranges::max_element(states);
  int64_t matrix = worst - states.begin();
  if (*worst == State::NotFinite)
    reject("eigh: matrix {} holds NaN or infinity, or an eigenvalue overflows",
           matrix);
  return *worst == State::Unsettled ? std::optional(matrix) : std::nullopt;
}

void Jacobi::sortInto(const View &values, const View &vectors) {
  kernels::sortEigenpairs(stream, matrices, basis, values, vectors);
}

} // namespace

void solveByJacobi(Stream &stream, const View &batch, int maxSweeps,
                   const View &values, const View &vectors) {
  Jacobi jacobi(stream, batch, !vectors.empty());
  jacobi.diagonalize(maxSweeps);
  jacobi.sortInto(values, vectors);
}

} // namespace dspk::linalg::detail
