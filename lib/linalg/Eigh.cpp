// Symmetric eigenproblems: their checks, and the choice of a method.
//
// The methods are not plans for the tuner, since their vectors differ in sign.

#include "dspk/Eigh.h"

#include "lib/linalg/Eigensolvers.h"
#include "lib/linalg/Support.h"
#include "lib/signal/Precision.h"

namespace dspk::linalg {
namespace {

using namespace detail;

/// Most matrices take 6 to 15 sweeps. More only delays the error of a few.
constexpr int kUsualMostSweeps = 60;

/// Jacobi's method does several times the work, but in one launch, and with a
/// matrix in each of a vector's lanes. On a core it wins up to the first order
/// alone, and up to the second in a batch that fills the lanes.
constexpr int64_t kJacobiAlone = 4;
constexpr int64_t kJacobiInLanes = 12;

/// A team's sweeps in F64 are slow. With few matrices, the many launches of the
/// tridiagonal form take less time beyond this order.
constexpr int64_t kJacobiInDoubleTeams = 16;

int64_t largestForJacobi(Device device, const View &batch) {
  int64_t count = batch.shape()[0];
  if (teamsPerUnit(device) == 1)
    return count >= device.info().vectorLanes ? kJacobiInLanes : kJacobiAlone;
  return batch.type() == ElementType::F64 && count <= countWorkers(device)
             ? kJacobiInDoubleTeams
             : kJacobiInOneLaunch;
}

bool prefersJacobi(Stream &stream, const View &batch) {
  return batch.shape()[1] <= largestForJacobi(stream.device(), batch) ||
         !signal::detail::hasFloat64(stream);
}

Eigensystem solve(Stream &stream, const View &a, bool withVectors,
                  const EighOptions &options) {
  checkReal("eigh", "a", a.type());
  if ((a.rank() != 2 && a.rank() != 3) ||
      a.shape()[a.rank() - 2] != a.shape()[a.rank() - 1])
    reject("eigh: 'a' has shape {}, but must be a square matrix or a batch of "
           "them",
           toString(a.shape()));
  if (options.maxSweeps && *options.maxSweeps < 1)
    reject("eigh: 'maxSweeps' is {}, but must be at least 1",
           *options.maxSweeps);

  Dims vectorsShape = a.shape();
  if (!withVectors)
    vectorsShape[a.rank() - 2] = 0;
  Eigensystem result{
      Array(stream, a.type(), std::span(a.shape().begin(), a.rank() - 1)),
      Array(stream, a.type(), vectorsShape)};
  if (a.empty())
    return result;

  View batch = asBatch(a), vectors = asBatch(result.vectors);
  View values = result.values.view().reshape({batch.shape()[0], a.shape()[1]});
  if (options.maxSweeps || prefersJacobi(stream, batch) ||
      !solveByReflections(stream, batch, values, vectors))
    solveByJacobi(stream, batch, options.maxSweeps.value_or(kUsualMostSweeps),
                  values, vectors);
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
