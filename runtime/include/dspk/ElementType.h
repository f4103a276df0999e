// The types that an array's elements can have.

#ifndef DSPK_ELEMENT_TYPE_H
#define DSPK_ELEMENT_TYPE_H

#include <complex>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <type_traits>

namespace dspk {

/// C64 is a pair of F32 and C128 a pair of F64, real part first.
enum class ElementType : uint8_t {
  I8,
  U8,
  I16,
  U16,
  I32,
  U32,
  I64,
  U64,
  F32,
  F64,
  C64,
  C128
};

constexpr size_t sizeOf(ElementType type) {
  constexpr size_t kSizes[] = {1, 1, 2, 2, 4, 4, 8, 8, 4, 8, 8, 16};
  return kSizes[static_cast<size_t>(type)];
}

constexpr bool isInteger(ElementType type) { return type < ElementType::F32; }
constexpr bool isComplex(ElementType type) { return type >= ElementType::C64; }

/// "i16", "f32", "c64" and so on.
std::string_view toString(ElementType type);
std::optional<ElementType> parseElementType(std::string_view name);

/// The C++ types that have an ElementType, const or not.
template <typename T>
concept Element = (std::is_integral_v<T> &&
                   !std::is_same_v<const T, const bool> && sizeof(T) <= 8) ||
                  std::is_same_v<const T, const float> ||
                  std::is_same_v<const T, const double> ||
                  std::is_same_v<const T, const std::complex<float>> ||
                  std::is_same_v<const T, const std::complex<double>>;

template <Element T>
constexpr ElementType elementTypeOf() {
  using enum ElementType;
  if constexpr (std::is_floating_point_v<T>)
    return sizeof(T) == 4 ? F32 : F64;
  else if constexpr (!std::is_integral_v<T>)
    return sizeof(T) == 8 ? C64 : C128;
  else if constexpr (std::is_signed_v<T>)
    return sizeof(T) == 1   ? I8
           : sizeof(T) == 2 ? I16
           : sizeof(T) == 4 ? I32
                            : I64;
  else
    return sizeof(T) == 1   ? U8
           : sizeof(T) == 2 ? U16
           : sizeof(T) == 4 ? U32
                            : U64;
}

} // namespace dspk

#endif // DSPK_ELEMENT_TYPE_H
