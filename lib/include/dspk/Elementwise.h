// Computing element by element, with the types, the broadcasting and the
// special cases of the Python array API standard. Where that is silent, NumPy
// decides. docs/arrays.md has the rules.
//
// Arrays may have any strides, and may overlap in any way: the result is as if
// all operands were read first. They must lie on the stream's device.

#ifndef DSPK_ELEMENTWISE_H
#define DSPK_ELEMENTWISE_H

#include "dspk/Buffer.h"
#include "dspk/Error.h"
#include "dspk/Stream.h"

#include <variant>

namespace dspk::arrays {

/// An element type, or bool, which is stored as a U8 of 0 or 1.
struct DataType {
  constexpr DataType(ElementType element, bool isBool = false)
      : element(element), isBool(isBool) {}
  friend bool operator==(DataType, DataType) = default;

  ElementType element;
  bool isBool;
};
inline constexpr DataType kBool(ElementType::U8, /*isBool=*/true);

/// NumPy's name, such as "float32".
std::string_view nameOf(DataType type);

/// An operation is not defined for its operands' types.
struct TypeError : Error {
  explicit TypeError(const std::string &message)
      : Error(ErrorCode::InvalidArgument, message) {}
};
/// A number does not fit in the integer type that it must take.
struct OverflowError : Error {
  explicit OverflowError(const std::string &message)
      : Error(ErrorCode::InvalidArgument, message) {}
};

/// An integer beyond 64 bits, rounded.
struct HugeInteger {
  double value;
};
using Number = std::variant<bool, int64_t, uint64_t, HugeInteger, double,
                            std::complex<double>>;

/// An array or a number. A number without a stated type takes that of the
/// arrays beside it, if their kind can hold it: F32 times 0.5 is F32.
class Operand {
public:
  Operand(const View &array) : Operand(array, array.type()) {}
  Operand(const Array &array) : Operand(array.view()) {}
  /// With kBool for a U8 array of truth values.
  Operand(const View &array, DataType type);
  Operand(Number number, std::optional<DataType> type = std::nullopt);
  template <typename T>
    requires std::is_arithmetic_v<T>
  Operand(T number) : Operand(widen(number)) {}
  Operand(std::complex<double> number) : Operand(Number(number)) {}

  /// One of these two is null.
  const View *array() const { return std::get_if<View>(&content); }
  const Number *number() const { return std::get_if<Number>(&content); }
  DataType type() const { return dataType; }
  bool hasOwnType() const { return isTyped; }

private:
  template <typename T>
  static Number widen(T number) {
    if constexpr (std::is_unsigned_v<T> && !std::is_same_v<T, bool>)
      return uint64_t{number};
    else
      return number;
  }

  std::variant<Number, View> content;
  DataType dataType;
  bool isTyped = true;
};

/// As in `{x, 2.0}`. It does not own them, so use it only as a parameter.
class Operands : public std::span<const Operand> {
public:
  Operands(std::span<const Operand> list) : span(list) {}
  Operands(const std::vector<Operand> &list) : span(list) {}
  Operands(std::initializer_list<Operand> list)
      : span(list.begin(), list.size()) {}
};

/// The standard's functions of these names.
enum class Operation : uint8_t {
  // clang-format off
  // Of one operand.
  Abs, Acos, Acosh, Asin, Asinh, Atan, Atanh, BitwiseInvert, Ceil, Conj, Cos,
  Cosh, Exp, Expm1, Floor, Isfinite, Isinf, Isnan, Log, Log10, Log1p, Log2,
  LogicalNot, Negative, Positive, Reciprocal, Round, Sign, Signbit, Sin, Sinh,
  Sqrt, Square, Tan, Tanh, Trunc,
  // Of two.
  Add, Atan2, BitwiseAnd, BitwiseLeftShift, BitwiseOr, BitwiseRightShift,
  BitwiseXor, Copysign, Divide, Equal, FloorDivide, Greater, GreaterEqual,
  Hypot, Less, LessEqual, Logaddexp, LogicalAnd, LogicalOr, LogicalXor, Maximum,
  Minimum, Multiply, Nextafter, NotEqual, Pow, Remainder, Subtract,
  // Of three: {x, low, high}, and {condition, if true, if false}.
  Clip, Where
  // clang-format on
};

/// The standard's name, such as "floor_divide".
std::string_view nameOf(Operation operation);

/// The type in which operands meet.
DataType commonType(Operands operands);
DataType resultType(Operation operation, Operands operands);

/// The result is dense, with its axes in memory as those of the first operand
/// that has its shape.
[[nodiscard]] Array apply(Stream &stream, Operation operation,
                          Operands operands);
/// The same into the array `y`, to whose shape the operands must broadcast. Its
/// type may be narrower than the result's, but not of a lesser kind.
void apply(Stream &stream, Operation operation, Operands operands,
           const Operand &y);

/// Broadcasts `x` into the array `y`. Integers wrap. Floats round toward zero
/// and saturate, with 0 for NaN. A complex number becomes no real one.
void assign(Stream &stream, const Operand &x, const Operand &y);
/// A copy of another type, laid out as apply()'s results are.
[[nodiscard]] Array convert(Stream &stream, const Operand &x, DataType type);

/// y[mask] = x, for a mask of bool over the first axes of the array `y`. `x`
/// holds one value for all of the chosen places, or else one for each along its
/// first axis. Then the call waits for the stream, to check their number.
void assignWhere(Stream &stream, const View &mask, const Operand &x,
                 const Operand &y);

/// Arrays that differ only in the length of `axis`, joined along it, in their
/// common type.
[[nodiscard]] Array concatenate(Stream &stream, Operands parts, size_t axis);

} // namespace dspk::arrays

#endif // DSPK_ELEMENTWISE_H
