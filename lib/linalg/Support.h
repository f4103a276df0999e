// What the calls of linear algebra share.

#ifndef DSPK_LIB_LINALG_SUPPORT_H
#define DSPK_LIB_LINALG_SUPPORT_H

#include "lib/support/Arrays.h"
#include "lib/support/Teams.h"
#include "lib/support/Transfers.h"
#include "runtime/support/Diagnostics.h"

#include <cfloat>

namespace dspk::linalg::detail {

using dspk::detail::ceilDiv;
using dspk::detail::checkArray;
using dspk::detail::countWorkers;
using dspk::detail::download;
using dspk::detail::downloadReals;
using dspk::detail::reject;
using dspk::detail::splitAxis;
using dspk::detail::teamsPerUnit;
using dspk::detail::uploadReals;
using dspk::detail::zeros;

inline void checkReal(std::string_view call, std::string_view name,
                      ElementType type) {
  if (type != ElementType::F32 && type != ElementType::F64)
    reject("{}: '{}' is {}, but must be f32 or f64", call, name,
           toString(type));
}

inline double epsilonOf(ElementType type) {
  return type == ElementType::F32 ? FLT_EPSILON : DBL_EPSILON;
}

/// A direction whose variance is within so many ulps of its channels' is only a
/// covariance's rounding. Fewer let rounding be amplified, and more drop faint
/// directions.
inline constexpr double kRoundingUlps = 32;

/// A matrix as a batch of one, and a batch as it is.
inline View asBatch(const View &array) {
  return array.rank() == 2 ? array.insertAxis(0) : array;
}

inline View diagonalOf(const View &matrix) {
  return dspk::detail::reinterpret(matrix, matrix.type(), {matrix.shape()[0]},
                                   {matrix.strides()[0] + matrix.strides()[1]});
}

} // namespace dspk::linalg::detail

#endif // DSPK_LIB_LINALG_SUPPORT_H
