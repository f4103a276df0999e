// What the calls of linear algebra share.

#ifndef DSPK_LIB_LINALG_SUPPORT_H
#define DSPK_LIB_LINALG_SUPPORT_H

#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::linalg::detail {

using dspk::detail::reject;
using signal::detail::ceilDiv;
using signal::detail::countWorkers;
using signal::detail::splitAxis;

inline void checkReal(std::string_view call, std::string_view name,
                      ElementType type) {
  if (type != ElementType::F32 && type != ElementType::F64)
    reject("{}: '{}' is {}, but must be f32 or f64", call, name,
           toString(type));
}

inline void checkArray(std::string_view call, std::string_view name,
                       const View &array, ElementType type, const Dims &shape) {
  if (array.type() != type || array.shape() != shape)
    reject("{}: '{}' is {} {}, but must be {} {}", call, name,
           toString(array.type()), toString(array.shape()), toString(type),
           toString(shape));
}

/// A matrix as a batch of one, and a batch as it is.
inline View asBatch(const View &array) {
  return array.rank() == 2 ? array.insertAxis(0) : array;
}

inline Array zeros(Stream &stream, ElementType type, const Dims &shape) {
  Array array(stream, type, shape);
  stream.zero(array);
  return array;
}

} // namespace dspk::linalg::detail

#endif // DSPK_LIB_LINALG_SUPPORT_H
