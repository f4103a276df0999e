// The rules by which types meet, and numbers take them.

#ifndef DSPK_LIB_ARRAYS_TYPES_H
#define DSPK_LIB_ARRAYS_TYPES_H

#include "dspk/Elementwise.h"

namespace dspk::arrays::detail {

/// Each may be stored in place into those that follow it.
enum class Kind { Bool, Unsigned, Signed, Real, Complex };
Kind kindOf(DataType type);

DataType promote(DataType first, DataType second);

/// One element of some type, in the first of these bytes.
struct Scalar {
  std::array<std::byte, sizeOf(ElementType::C128)> bytes{};
};

/// Calls `use` with a zero of the type's C++ counterpart.
template <typename Use>
auto withType(ElementType type, Use use) {
  using enum ElementType;
  switch (type) {
  case I8:
    return use(int8_t{});
  case U8:
    return use(uint8_t{});
  case I16:
    return use(int16_t{});
  case U16:
    return use(uint16_t{});
  case I32:
    return use(int32_t{});
  case U32:
    return use(uint32_t{});
  case I64:
    return use(int64_t{});
  case U64:
    return use(uint64_t{});
  case F32:
    return use(float{});
  case F64:
    return use(double{});
  case C64:
    return use(std::complex<float>{});
  case C128:
    break;
  }
  return use(std::complex<double>{});
}

std::complex<double> valueOf(const Number &number);

/// -1 if an integer lies below all of an integer type, 1 if above, and else 0.
int sideOfRange(const Number &integer, ElementType type);
/// The ends of a real or an integer type's range.
Number lowestOf(ElementType type);
Number highestOf(ElementType type);

/// A float is cut toward zero for an integer type. Throws OverflowError if the
/// number then does not fit. A float type takes infinity instead.
Scalar encode(const Number &number, ElementType type);

/// The signed integers as wide as `type`, or C128 for itself.
ElementType wordOf(ElementType type);

} // namespace dspk::arrays::detail

#endif // DSPK_LIB_ARRAYS_TYPES_H
