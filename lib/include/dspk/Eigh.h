// Eigenvalues and eigenvectors of real symmetric matrices.
//
// `a` is [N, N] or a batch [B, N, N], of F32 or F64. Only its lower triangle is
// read. The calls wait for the stream, and throw ErrorCode::InvalidArgument,
// naming the matrix, if one holds NaN or infinity or does not converge.

#ifndef DSPK_EIGH_H
#define DSPK_EIGH_H

#include "dspk/Buffer.h"
#include "dspk/Stream.h"

#include <optional>

namespace dspk::linalg {

struct EighOptions {
  /// Asks for Jacobi's method, and bounds its sweeps. A sweep visits each pair
  /// of rows once, and most matrices take 6 to 15. Without it, the method is
  /// chosen by the matrices.
  std::optional<int> maxSweeps;
};

struct Eigensystem {
  /// [..., N], ascending.
  Array values;
  /// [..., N, N]. Column k belongs to value k; its sign is arbitrary.
  Array vectors;
};

[[nodiscard]] Eigensystem eigh(Stream &stream, const View &a,
                               const EighOptions &options = {});

/// The values alone, which is faster.
[[nodiscard]] Array eigvalsh(Stream &stream, const View &a,
                             const EighOptions &options = {});

} // namespace dspk::linalg

#endif // DSPK_EIGH_H
