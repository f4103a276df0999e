// What the calls of linear algebra share.

#ifndef DSPK_LIB_LINALG_SUPPORT_H
#define DSPK_LIB_LINALG_SUPPORT_H

#include "lib/support/Arrays.h"
#include "lib/support/Transfers.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::linalg::detail {

using dspk::detail::ceilDiv;
using dspk::detail::checkArray;
using dspk::detail::countWorkers;
using dspk::detail::reject;
using dspk::detail::splitAxis;
using dspk::detail::zeros;

inline void checkReal(std::string_view call, std::string_view name,
                      ElementType type) {
  if (type != ElementType::F32 && type != ElementType::F64)
    reject("{}: '{}' is {}, but must be f32 or f64", call, name,
           toString(type));
}

/// A matrix as a batch of one, and a batch as it is.
inline View asBatch(const View &array) {
  return array.rank() == 2 ? array.insertAxis(0) : array;
}

} // namespace dspk::linalg::detail

#endif // DSPK_LIB_LINALG_SUPPORT_H
