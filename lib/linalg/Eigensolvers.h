// The methods behind eigh. Each takes a batch [B, N, N] that is not empty, and
// fills `values` [B, N] and `vectors` [B, N, N], or [B, 0, N] for none.

#ifndef DSPK_LIB_LINALG_EIGENSOLVERS_H
#define DSPK_LIB_LINALG_EIGENSOLVERS_H

#include "dspk/Eigh.h"

namespace dspk::linalg::detail {

/// The largest order that Jacobi's method solves in one launch.
inline constexpr int64_t kJacobiInOneLaunch = 32;

/// Takes any matrix, and throws as eigh does.
void solveByJacobi(Stream &stream, const View &batch, int maxSweeps,
                   const View &values, const View &vectors);

/// Works in F64, on the tridiagonal form. It returns false, and fills nothing,
/// if a matrix is not finite or has scales that only Jacobi's method resolves.
[[nodiscard]] bool solveByReflections(Stream &stream, const View &batch,
                                      const View &values, const View &vectors);

/// Takes F64 arrays [B, N] whose peak is about 1. Coupling i joins the rows
/// i - 1 and i. The values are in no order, and both results may be padded
/// beyond N. Unless `withVectors`, the vectors mean nothing.
[[nodiscard]] Eigensystem solveTridiagonal(Stream &stream, const View &diagonal,
                                           const View &couplings,
                                           bool withVectors);

} // namespace dspk::linalg::detail

#endif // DSPK_LIB_LINALG_EIGENSOLVERS_H
