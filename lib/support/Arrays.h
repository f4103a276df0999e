// Checking, cutting and sharing out arrays, for all parts of the library.

#ifndef DSPK_LIB_SUPPORT_ARRAYS_H
#define DSPK_LIB_SUPPORT_ARRAYS_H

#include "dspk/View.h"

#include <string_view>

namespace dspk::detail {

/// F64 and C128 have double precision, and all else counts as single.
inline ElementType realType(ElementType type) {
  using enum ElementType;
  return type == F64 || type == C128 ? F64 : F32;
}
inline ElementType complexType(ElementType type) {
  using enum ElementType;
  return realType(type) == F64 ? C128 : C64;
}

inline int64_t bytesOf(ElementType type, int64_t count) {
  return static_cast<int64_t>(sizeOf(type)) * count;
}

/// Checks the type and shape of the argument `name` of `call`.
void checkArray(std::string_view call, std::string_view name, const View &array,
                ElementType type, const Dims &shape);

/// Checks that the argument `x` of `call` has this axis.
void checkAxis(std::string_view call, const View &x, size_t axis);

/// Checks that the output `y` shares no memory with an input.
void checkApart(std::string_view call, const View &input, const View &y);

/// Other elements in the memory of `array`, from `offset` bytes on.
View reinterpret(const View &array, ElementType type, const Dims &shape,
                 const Dims &strides, int64_t offset = 0);

View realPart(const View &array);
View imaginaryPart(const View &array);
/// A complex array as a real one, with a last axis for the two parts.
View asParts(const View &array);

/// `array` with `axis` cut into two, of which the second has `inner` elements.
/// Those that are left over are dropped.
View splitAxis(const View &array, size_t axis, int64_t inner);

inline int64_t ceilDiv(int64_t count, int64_t divisor) {
  return count / divisor + (count % divisor > 0);
}

/// The threads that may work on one launch: a GPU's multiprocessors, or the
/// CPU threads allowed.
int64_t countWorkers(Device device);

/// The independent sums that keep every worker busy: a vector's worth for each
/// of its resident threads.
int64_t countLanes(Device device);

/// The size of the intermediate arrays with which a device works best.
int64_t workspaceBytes(Device device);

} // namespace dspk::detail

#endif // DSPK_LIB_SUPPORT_ARRAYS_H
