// Symmetric eigenproblems. kernels_src/linalg/eigh.mlir describes the method.

#include "dspk/Eigh.h"

#include "eigh.dspk.h"
#include "lib/linalg/Support.h"

#include <cmath>
#include <limits>

namespace dspk::linalg {
namespace {

using namespace detail;

/// The kernels' rows in a block, and in a pivot.
constexpr int32_t kBlock = 16;
constexpr int32_t kPivot = 2 * kBlock;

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
      tolerance(std::sqrt(static_cast<double>(order)) *
                (type == ElementType::F32
                     ? double{std::numeric_limits<float>::epsilon()}
                     : std::numeric_limits<double>::epsilon())),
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

Eigensystem solve(Stream &stream, const View &a, bool withVectors,
                  const EighOptions &options) {
  checkReal("eigh", "a", a.type());
  if ((a.rank() != 2 && a.rank() != 3) ||
      a.shape()[a.rank() - 2] != a.shape()[a.rank() - 1])
    reject("eigh: 'a' has shape {}, but must be a square matrix or a batch of "
           "them",
           toString(a.shape()));
  if (options.maxSweeps < 1)
    reject("eigh: 'maxSweeps' is {}, but must be at least 1",
           options.maxSweeps);

  Dims vectorsShape = a.shape();
  if (!withVectors)
    vectorsShape[a.rank() - 2] = 0;
  Eigensystem result{
      Array(stream, a.type(), std::span(a.shape().begin(), a.rank() - 1)),
      Array(stream, a.type(), vectorsShape)};
  if (a.empty())
    return result;

  Jacobi jacobi(stream, asBatch(a), withVectors);
  jacobi.diagonalize(options.maxSweeps);
  const View &values = result.values;
  jacobi.sortInto(a.rank() == 2 ? values.insertAxis(0) : values,
                  asBatch(result.vectors));
  return result;
}

} // namespace

Eigensystem eigh(Stream &stream, const View &a, const EighOptions &options) {
  return solve(stream, a, /*withVectors=*/true, options);
}

Array eigvalsh(Stream &stream, const View &a, const EighOptions &options) {
  return solve(stream, a, /*withVectors=*/false, options).values;
}

} // namespace dspk::linalg
