// Checking, cutting and sharing out arrays, for all parts of the library.

#ifndef DSPK_LIB_SUPPORT_ARRAYS_H
#define DSPK_LIB_SUPPORT_ARRAYS_H

#include "dspk/View.h"

#include <string_view>

namespace dspk::detail {

/// Checks the type and shape of the argument `name` of `call`.
void checkArray(std::string_view call, std::string_view name, const View &array,
                ElementType type, const Dims &shape);

/// `array` with `axis` cut into two, of which the second has `inner` elements.
/// Those that are left over are dropped.
View splitAxis(const View &array, size_t axis, int64_t inner);

inline int64_t ceilDiv(int64_t count, int64_t divisor) {
  return count / divisor + (count % divisor > 0);
}

/// The threads that may work on one launch: a GPU's multiprocessors, or the
/// CPU threads allowed.
int64_t countWorkers(Device device);

} // namespace dspk::detail

#endif // DSPK_LIB_SUPPORT_ARRAYS_H
