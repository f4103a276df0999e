#include "lib/arrays/Types.h"

#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace dspk::arrays {

using enum ElementType;
using namespace detail;
using dspk::detail::complexType;

std::string_view nameOf(DataType type) {
  static constexpr std::string_view kNames[] = {
      "int8",  "uint8",  "int16",   "uint16",  "int32",     "uint32",
      "int64", "uint64", "float32", "float64", "complex64", "complex128"};
  return type.isBool ? "bool" : kNames[static_cast<size_t>(type.element)];
}

Operand::Operand(const View &array, DataType type)
    : content(array), dataType(type) {
  if (type.element != array.type())
    dspk::detail::reject("an array of {} cannot be an operand of {}",
                         nameOf(array.type()), nameOf(type));
}

Operand::Operand(Number number, std::optional<DataType> type)
    : content(number), dataType(kBool), isTyped(type) {
  // In the order of Number's alternatives.
  static constexpr DataType kDefaults[] = {kBool, I64, I64, I64, F64, C128};
  dataType = type.value_or(kDefaults[number.index()]);
}

Kind detail::kindOf(DataType type) {
  ElementType element = type.element;
  if (type.isBool)
    return Kind::Bool;
  if (!isInteger(element))
    return isComplex(element) ? Kind::Complex : Kind::Real;
  return element == wordOf(element) ? Kind::Signed : Kind::Unsigned;
}

ElementType detail::wordOf(ElementType type) {
  size_t bytes = sizeOf(type);
  return bytes == 1   ? I8
         : bytes == 2 ? I16
         : bytes == 4 ? I32
         : bytes == 8 ? I64
                      : C128;
}

DataType detail::promote(DataType first, DataType second) {
  if (kindOf(first) > kindOf(second))
    std::swap(first, second);
  ElementType lesser = first.element, greater = second.element;
  if (first.isBool)
    return second;
  if (kindOf(first) == kindOf(second))
    return std::max(lesser, greater);
  if (isInteger(greater))
    return sizeOf(greater) > sizeOf(lesser) ? greater
           : lesser == U8                   ? I16
           : lesser == U16                  ? I32
           : lesser == U32                  ? I64
                                            : F64;
  bool needsDouble = isInteger(lesser) ? sizeOf(lesser) > 2 : lesser == F64;
  return !needsDouble ? greater : isComplex(greater) ? C128 : F64;
}

DataType commonType(Operands operands) {
  std::optional<DataType> typed, untyped;
  // Floats first, so that int16, uint16 and float32 need no float64 for the
  // int32 that the first two would make.
  for (bool integers : {false, true})
    for (const Operand &operand : operands)
      if (isInteger(operand.type().element) == integers) {
        std::optional<DataType> &type = operand.hasOwnType() ? typed : untyped;
        type = type ? promote(*type, operand.type()) : operand.type();
      }
  if (!typed || !untyped)
    return typed.value_or(untyped.value_or(kBool));
  Kind kind = kindOf(*typed), wanted = kindOf(*untyped);
  if (wanted <= kind || (wanted == Kind::Signed && kind == Kind::Unsigned))
    return *typed;
  return kind == Kind::Real ? complexType(typed->element) : *untyped;
}

std::complex<double> detail::valueOf(const Number &number) {
  return std::visit(
      []<typename T>(T value) -> std::complex<double> {
        if constexpr (std::is_same_v<T, HugeInteger>)
          return value.value;
        else if constexpr (std::is_integral_v<T>)
          return static_cast<double>(value);
        else
          return value;
      },
      number);
}

int detail::sideOfRange(const Number &integer, ElementType type) {
  bool fits = withType(type, [&]<typename T>(T) {
    if constexpr (std::is_integral_v<T>) {
      if (const auto *value = std::get_if<int64_t>(&integer))
        return std::in_range<T>(*value);
      if (const auto *value = std::get_if<uint64_t>(&integer))
        return std::in_range<T>(*value);
    }
    return std::holds_alternative<bool>(integer);
  });
  return fits ? 0 : valueOf(integer).real() < 0 ? -1 : 1;
}

Number detail::highestOf(ElementType type) {
  if (!isInteger(type))
    return std::numeric_limits<double>::infinity();
  size_t bits = 8 * sizeOf(type) - (kindOf(type) == Kind::Signed);
  return ~uint64_t{0} >> (64 - bits);
}

Number detail::lowestOf(ElementType type) {
  if (!isInteger(type))
    return -std::numeric_limits<double>::infinity();
  return kindOf(type) == Kind::Signed
             ? static_cast<int64_t>(~std::get<uint64_t>(highestOf(type)))
             : 0;
}

/// A number of any kind but complex, cut toward zero.
static Number wholePart(const Number &number) {
  const auto *real = std::get_if<double>(&number);
  if (!real)
    return number;
  if (*real >= -0x1p63 && *real < 0x1p63)
    return static_cast<int64_t>(*real);
  if (*real > 0 && *real < 0x1p64)
    return static_cast<uint64_t>(*real);
  return HugeInteger{*real};
}

static std::string describe(const Number &number) {
  if (const auto *value = std::get_if<int64_t>(&number))
    return std::to_string(*value);
  if (const auto *value = std::get_if<uint64_t>(&number))
    return std::to_string(*value);
  return fmt::format("{}", valueOf(number).real());
}

template <typename T>
static T numberAs(const Number &number) {
  if constexpr (std::is_integral_v<T>) {
    Number whole = wholePart(number);
    if (sideOfRange(whole, elementTypeOf<T>()) != 0)
      throw OverflowError(fmt::format("{} does not fit in {}", describe(number),
                                      nameOf(elementTypeOf<T>())));
    if (const auto *value = std::get_if<int64_t>(&whole))
      return static_cast<T>(*value);
    if (const auto *value = std::get_if<uint64_t>(&whole))
      return static_cast<T>(*value);
    return std::get<bool>(whole);
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(valueOf(number).real());
  } else {
    return T(valueOf(number));
  }
}

Scalar detail::encode(const Number &number, ElementType type) {
  Scalar scalar;
  withType(type, [&]<typename T>(T) {
    T value = numberAs<T>(number);
    std::memcpy(scalar.bytes.data(), &value, sizeof(value));
  });
  return scalar;
}

} // namespace dspk::arrays
