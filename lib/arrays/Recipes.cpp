#include "lib/arrays/Recipes.h"

#include "arithmetic.dspk.h"
#include "elementary.dspk.h"
#include "lib/arrays/Walk.h"
#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"

#include <cstring>

namespace dspk::arrays {

using enum ElementType;
using enum Operation;
using namespace detail;
using dspk::detail::realType;
using dspk::detail::reject;

std::string_view nameOf(Operation operation) {
  // clang-format off
  static constexpr std::string_view kNames[] = {
      "abs", "acos", "acosh", "asin", "asinh", "atan", "atanh",
      "bitwise_invert", "ceil", "conj", "cos", "cosh", "exp", "expm1", "floor",
      "isfinite", "isinf", "isnan", "log", "log10", "log1p", "log2",
      "logical_not", "negative", "positive", "reciprocal", "round", "sign",
      "signbit", "sin", "sinh", "sqrt", "square", "tan", "tanh", "trunc",
      "add", "atan2", "bitwise_and", "bitwise_left_shift", "bitwise_or",
      "bitwise_right_shift", "bitwise_xor", "copysign", "divide", "equal",
      "floor_divide", "greater", "greater_equal", "hypot", "less", "less_equal",
      "logaddexp", "logical_and", "logical_or", "logical_xor", "maximum",
      "minimum", "multiply", "nextafter", "not_equal", "pow", "remainder",
      "subtract", "clip", "where"};
  // clang-format on
  static_assert(std::size(kNames) == static_cast<size_t>(Where) + 1);
  return kNames[static_cast<size_t>(operation)];
}

//===----------------------------------------------------------------------===//
// Types
//===----------------------------------------------------------------------===//

static bool isAmong(Operation operation,
                    std::initializer_list<Operation> list) {
  return std::ranges::find(list, operation) != list.end();
}

bool detail::isComparison(Operation operation) {
  return isAmong(operation,
                 {Equal, NotEqual, Less, LessEqual, Greater, GreaterEqual});
}

/// The least floats that hold each of the operands.
static DataType floatsFor(Operands operands, DataType common) {
  if (!isInteger(common.element))
    return common;
  bool hasTyped = std::ranges::any_of(operands, &Operand::hasOwnType);
  DataType type = F32;
  for (const Operand &operand : operands)
    if (operand.hasOwnType() || !hasTyped)
      type = promote(type, operand.type());
  return type;
}

Typing detail::typingOf(Operation operation, Operands operands) {
  size_t arity = operation < Add ? 1 : operation < Clip ? 2 : 3;
  if (operands.size() != arity)
    reject("{} takes {} operands, not {}", nameOf(operation), arity,
           operands.size());
  DataType common = commonType(operands.subspan(operation == Where));
  Kind kind = kindOf(common);
  auto refuseIf = [&](bool isRefused, std::string_view advice = "") {
    if (isRefused)
      throw TypeError(fmt::format("{} is not defined for {}{}",
                                  nameOf(operation), nameOf(common), advice));
  };
  refuseIf(kind == Kind::Complex &&
           isAmong(operation,
                   {Atan2, Ceil, Clip, Copysign, Floor, FloorDivide, Greater,
                    GreaterEqual, Hypot, Less, LessEqual, Logaddexp, Maximum,
                    Minimum, Nextafter, Remainder, Signbit, Trunc}));
  switch (operation) {
  case Abs:
    return {common, kind == Kind::Complex ? realType(common.element) : common};
  case Negative:
  case Positive:
  case Sign:
  case Subtract:
    refuseIf(common.isBool, "; use ~ or ^, or convert it to integers");
    break;
  case Add:
  case Ceil:
  case Clip:
  case Conj:
  case Floor:
  case Maximum:
  case Minimum:
  case Multiply:
  case Round:
  case Trunc:
  case Where:
    break;
  case BitwiseAnd:
  case BitwiseInvert:
  case BitwiseOr:
  case BitwiseXor:
    refuseIf(kind >= Kind::Real);
    break;
  case BitwiseLeftShift:
  case BitwiseRightShift:
    refuseIf(kind >= Kind::Real);
    [[fallthrough]];
  case FloorDivide:
  case Pow:
  case Remainder:
  case Square:
    common = common.isBool ? I8 : common;
    break;
  case Equal:
  case Greater:
  case GreaterEqual:
  case Isfinite:
  case Isinf:
  case Isnan:
  case Less:
  case LessEqual:
  case NotEqual:
  case Signbit:
    return {common, kBool};
  case LogicalAnd:
  case LogicalNot:
  case LogicalOr:
  case LogicalXor:
    return {kBool, kBool};
  case Divide:
  case Reciprocal:
    common = kind < Kind::Real ? F64 : common;
    break;
  default:
    common = floatsFor(operands, common);
  }
  return {common, common};
}

DataType resultType(Operation operation, Operands operands) {
  return typingOf(operation, operands).result;
}

//===----------------------------------------------------------------------===//
// Kernels
//===----------------------------------------------------------------------===//

Argument detail::argumentOf(std::string_view name, const Scalar &scalar,
                            ElementType type, size_t part) {
  return withType(type, [&]<typename T>(T value) -> Argument {
    std::memcpy(static_cast<void *>(&value), scalar.bytes.data(), sizeof(T));
    if constexpr (std::is_arithmetic_v<T>)
      return {name, value};
    else
      return {name, part == 0 ? value.real() : value.imag()};
  });
}

namespace {

// The codes of the kernels in arithmetic.mlir.
enum class Integers {
  Add,
  Subtract,
  Multiply,
  And,
  Or,
  Xor,
  Min,
  Clip,
  Abs,
  Shift
};
enum class Reals { Add, Subtract, Multiply, Divide, Copysign, Min, Clip };
enum class Basics {
  Sqrt,
  Negative,
  Round,
  Floor,
  Ceil,
  Trunc,
  Sign,
  Cube,
  FourthPower,
  HalfPower
};
enum class Complexes { Add, Subtract, Multiply, Divide, Conj };
enum class Comparison {
  Less,
  AtMost,
  Equal,
  MagnitudeLess,
  MagnitudeAtMost,
  MagnitudeEqual
};

// The operations of the kernels in elementary.mlir, in the order of their
// codes.
constexpr std::array kDivisions = {FloorDivide, Remainder, BitwiseLeftShift,
                                   BitwiseRightShift};
constexpr std::array kRealFunctions = {Exp,  Log,  Log10, Log2,  Sin,   Cos,
                                       Tan,  Tanh, Expm1, Sinh,  Cosh,  Atan,
                                       Asin, Acos, Log1p, Atanh, Asinh, Acosh};
constexpr std::array kPairFunctions = {FloorDivide, Remainder, Pow,      Atan2,
                                       Hypot,       Logaddexp, Nextafter};
constexpr std::array kComplexFunctions = {
    Log,  Log2, Log10, Log1p, Pow,   Exp,   Expm1, Sinh,
    Cosh, Tanh, Asin,  Acos,  Acosh, Atanh, Sqrt,  Sign};

/// Makes the recipe of one call.
class RecipeMaker {
public:
  RecipeMaker(Operation operation, Operands operands, Typing typing)
      : operation(operation), operands(operands), common(typing.common),
        type(typing.common.element) {
    recipe.type = recipe.passed = type;
    recipe.result = recipe.passedResult = typing.result.element;
  }

  Recipe make() {
    if (operation == Where)
      choose();
    else if (isComparison(operation) ||
             isAmong(operation, {Isfinite, Isinf, Isnan, Signbit}))
      judge();
    else if (operation == Positive)
      keep();
    else if (isInteger(type))
      onIntegers();
    else if (isComplex(type))
      onComplexes();
    else
      onReals();
    return recipe;
  }

private:
  Input at(size_t index) const {
    const Operand &operand = operands[index];
    return operand.array() ? Input{operand.array()} : number(*operand.number());
  }
  Input number(const Number &value) const {
    return {nullptr, encode(value, type)};
  }
  /// The second operand, if it is a real number.
  std::optional<double> secondNumber() const {
    const Number *value = operands[1].number();
    if (!value || valueOf(*value).imag() != 0)
      return std::nullopt;
    return valueOf(*value).real();
  }

  void use(const Kernel &kernel, std::initializer_list<Input> inputs) {
    recipe.kernel = &kernel;
    std::ranges::copy(inputs, recipe.inputs.begin());
    recipe.inputCount = inputs.size();
  }
  void set(std::string_view name, std::variant<int64_t, double> value) {
    recipe.settings[recipe.settingCount++] = {name, value};
  }
  void setCode(auto code) { set("code", static_cast<int64_t>(code)); }
  void setCodeFrom(std::span<const Operation> list, Operation wanted) {
    setCode(std::ranges::find(list, wanted) - list.begin());
  }
  void setWord(std::string_view name, const Number &value) {
    set(name, std::get<int64_t>(
                  argumentOf(name, encode(value, type), wordOf(type)).value()));
  }
  /// With which unsigned numbers order as signed words do.
  void setFlip() {
    if (type != wordOf(type))
      set("flip", std::get<int64_t>(lowestOf(wordOf(type))));
  }
  void keep() {
    recipe.inputs[0] = at(0);
    recipe.inputCount = 1;
  }

  void choose() {
    const Operand &condition = operands[0];
    Input chooser{condition.array()};
    if (condition.number())
      chooser.number = encode(valueOf(*condition.number()) != 0.0, U8);
    use(type == C128 ? kernels::choosePairsKernel()
                     : kernels::chooseWordsKernel(),
        {at(1), at(2), chooser});
    recipe.passed = recipe.passedResult = wordOf(type);
  }

  void compare(Comparison code, const Input &first, const Input &second,
               bool negates = false) {
    recipe.worksInPlace = false;
    setCode(code);
    if (negates)
      set("negates", int64_t{1});
    if (isInteger(type) || operation == Signbit) {
      use(kernels::integerComparisonKernel(), {first, second});
      recipe.passed = wordOf(type);
      if (isInteger(type))
        setFlip();
    } else if (isComplex(type)) {
      use(kernels::complexComparisonKernel(), {first, second});
    } else {
      use(kernels::realComparisonKernel(), {first, second});
      recipe.strided = &kernels::stridedRealComparisonKernel();
    }
  }

  void judge() {
    switch (operation) {
    case Equal:
    case NotEqual:
      return compare(Comparison::Equal, at(0), at(1), operation == NotEqual);
    case Less:
      return compare(Comparison::Less, at(0), at(1));
    case LessEqual:
      return compare(Comparison::AtMost, at(0), at(1));
    case Greater:
      return compare(Comparison::Less, at(1), at(0));
    case GreaterEqual:
      return compare(Comparison::AtMost, at(1), at(0));
    case Signbit:
      return compare(Comparison::Less, at(0), number(false));
    default:
      break;
    }
    Input highest = number(highestOf(type));
    if (isInteger(type))
      return compare(Comparison::AtMost, at(0), highest, operation != Isfinite);
    compare(operation == Isfinite ? Comparison::MagnitudeLess
            : operation == Isinf  ? Comparison::MagnitudeEqual
                                  : Comparison::MagnitudeAtMost,
            at(0), highest, operation == Isnan);
  }

  void integers(Integers code, const Input &first, const Input &second) {
    use(kernels::integerArithmeticKernel(), {first, second});
    recipe.passed = recipe.passedResult = wordOf(type);
    setCode(code);
  }
  void clipIntegers(const Input &low, const Number &high) {
    integers(Integers::Clip, at(0), low);
    setFlip();
    setWord("limit", high);
  }

  /// By a number that is less than the type's width, if it is one.
  bool tryShifting() {
    std::optional<double> count = secondNumber();
    if (!count || *count < 0 ||
        *count >= 8.0 * static_cast<double>(sizeOf(type)))
      return false;
    auto bits = static_cast<unsigned>(*count);
    if (operation == BitwiseLeftShift) {
      integers(Integers::Multiply, at(0),
               {nullptr, encode(uint64_t{1} << bits, U64)});
    } else {
      integers(Integers::Shift, at(0), at(1));
      setWord("limit", type == wordOf(type)
                           ? Number(int64_t{-1})
                           : std::get<uint64_t>(highestOf(type)) >> bits);
    }
    return true;
  }

  /// For a kernel that lacks the narrower integers.
  void widenTo(ElementType least) {
    // Numbers must still fit in the operands' own type.
    for (const Operand &operand : operands)
      if (operand.number())
        encode(*operand.number(), type);
    if (sizeOf(type) < sizeOf(least))
      recipe.type = recipe.passed = recipe.result = recipe.passedResult = type =
          least;
  }

  void raiseIntegers() {
    widenTo(I64);
    if (secondNumber().value_or(0) < 0)
      reject("pow: an integer to a negative power is no integer; convert it "
             "to floats");
    use(kernels::integerPowersKernel(), {at(0), at(1)});
    recipe.passed = recipe.passedResult = I64;
    set("is_signed", int64_t{type == I64});
  }

  void divideIntegers() {
    widenTo(I32);
    use(kernels::integerDivisionKernel(), {at(0), at(1)});
    setCodeFrom(kDivisions, operation);
    if (type == I32 && secondNumber() > 0) {
      Divisor divisor(static_cast<uint64_t>(*secondNumber()));
      set("by", divisor.multiplier);
      set("shift", divisor.shift);
    }
  }

  void onIntegers() {
    bool isSigned = type == wordOf(type);
    Number ones = common.isBool ? Number(true)
                  : isSigned    ? Number(int64_t{-1})
                                : highestOf(type);
    switch (operation) {
    case Add:
      return integers(common.isBool ? Integers::Or : Integers::Add, at(0),
                      at(1));
    case Subtract:
      return integers(Integers::Subtract, at(0), at(1));
    case Multiply:
      return integers(Integers::Multiply, at(0), at(1));
    case Square:
      return integers(Integers::Multiply, at(0), at(0));
    case Negative:
      return integers(Integers::Subtract, number(false), at(0));
    case BitwiseAnd:
    case LogicalAnd:
      return integers(Integers::And, at(0), at(1));
    case BitwiseOr:
    case LogicalOr:
      return integers(Integers::Or, at(0), at(1));
    case BitwiseXor:
    case LogicalXor:
      return integers(Integers::Xor, at(0), at(1));
    case BitwiseInvert:
    case LogicalNot:
      return integers(Integers::Xor, at(0), number(ones));
    case Minimum:
      integers(Integers::Min, at(0), at(1));
      return setFlip();
    case Maximum:
      return clipIntegers(at(1), highestOf(type));
    case Clip:
      return clipIntegers(at(1), *operands[2].number());
    case Sign:
      return clipIntegers(number(isSigned ? ones : false), true);
    case Abs:
      return isSigned ? integers(Integers::Abs, at(0), number(false)) : keep();
    case BitwiseLeftShift:
    case BitwiseRightShift:
      return tryShifting() ? void() : divideIntegers();
    case Pow:
      return secondNumber() == 2 ? integers(Integers::Multiply, at(0), at(0))
                                 : raiseIntegers();
    case FloorDivide:
    case Remainder:
      return divideIntegers();
    default:
      return keep();
    }
  }

  void reals(Reals code, const Input &first, const Input &second) {
    use(kernels::realArithmeticKernel(), {first, second});
    recipe.stridedTakesCounts = first.array && first.array->type() == I16;
    recipe.strided = recipe.stridedTakesCounts
                         ? &kernels::stridedCountArithmeticKernel()
                         : &kernels::stridedRealArithmeticKernel();
    setCode(code);
  }
  void clipReals(const Number &high) {
    reals(Reals::Clip, at(0), at(1));
    Argument limit = argumentOf("limit", encode(high, type), type);
    set("limit", std::get<std::complex<double>>(limit.value()).real());
  }
  /// Of real numbers, or of each part of complex ones.
  void basics(Basics code) {
    use(kernels::realBasicsKernel(), {at(0)});
    recipe.passed = recipe.passedResult = realType(type);
    setCode(code);
  }

  void onReals() {
    switch (operation) {
    case Add:
      return reals(Reals::Add, at(0), at(1));
    case Subtract:
      return reals(Reals::Subtract, at(0), at(1));
    case Multiply:
      return reals(Reals::Multiply, at(0), at(1));
    case Square:
      return reals(Reals::Multiply, at(0), at(0));
    case Divide:
      return reals(Reals::Divide, at(0), at(1));
    case Reciprocal:
      return reals(Reals::Divide, number(true), at(0));
    case Copysign:
      return reals(Reals::Copysign, at(0), at(1));
    case Abs:
      return reals(Reals::Copysign, at(0), number(true));
    case Minimum:
      return reals(Reals::Min, at(0), at(1));
    case Maximum:
      return clipReals(highestOf(type));
    case Clip:
      return clipReals(*operands[2].number());
    case Sqrt:
      return basics(Basics::Sqrt);
    case Negative:
      return basics(Basics::Negative);
    case Round:
      return basics(Basics::Round);
    case Floor:
      return basics(Basics::Floor);
    case Ceil:
      return basics(Basics::Ceil);
    case Trunc:
      return basics(Basics::Trunc);
    case Sign:
      return basics(Basics::Sign);
    case Conj:
      return keep();
    case Pow:
      if (secondNumber() == 2)
        return reals(Reals::Multiply, at(0), at(0));
      if (secondNumber() == -1)
        return reals(Reals::Divide, number(true), at(0));
      if (secondNumber() == 3 || secondNumber() == 4)
        return basics(secondNumber() == 3 ? Basics::Cube : Basics::FourthPower);
      if (secondNumber() == 0.5)
        return basics(Basics::HalfPower);
      break;
    default:
      break;
    }
    if (operands.size() == 2) {
      use(kernels::realPairFunctionsKernel(), {at(0), at(1)});
      return setCodeFrom(kPairFunctions, operation);
    }
    use(kernels::realFunctionsKernel(), {at(0)});
    setCodeFrom(kRealFunctions, operation);
    recipe.needsTurn = true;
  }

  void complexes(Complexes code, const Input &first, const Input &second) {
    use(kernels::complexArithmeticKernel(), {first, second});
    recipe.strided = &kernels::stridedComplexArithmeticKernel();
    setCode(code);
  }
  void complexFunction(Operation function, bool swapsParts) {
    use(kernels::complexFunctionsKernel(),
        {at(0), operands.size() == 2 ? at(1) : number(false)});
    setCodeFrom(kComplexFunctions, function);
    set("swaps", int64_t{swapsParts});
    recipe.needsTurn = true;
  }

  void onComplexes() {
    switch (operation) {
    case Add:
      return complexes(Complexes::Add, at(0), at(1));
    case Subtract:
      return complexes(Complexes::Subtract, at(0), at(1));
    case Multiply:
      return complexes(Complexes::Multiply, at(0), at(1));
    case Square:
      return complexes(Complexes::Multiply, at(0), at(0));
    case Divide:
      return complexes(Complexes::Divide, at(0), at(1));
    case Reciprocal:
      return complexes(Complexes::Divide, number(true), at(0));
    case Conj:
      return complexes(Complexes::Conj, at(0), number(false));
    case Negative:
      return basics(Basics::Negative);
    case Round:
      return basics(Basics::Round);
    case Abs:
      recipe.worksInPlace = false;
      return use(kernels::complexMagnitudesKernel(), {at(0)});
    case Sin:
      return complexFunction(Sinh, true);
    case Cos:
      return complexFunction(Cosh, true);
    case Tan:
      return complexFunction(Tanh, true);
    case Asinh:
      return complexFunction(Asin, true);
    case Atan:
      return complexFunction(Atanh, true);
    default:
      if (operation == Pow && secondNumber() == 2)
        return complexes(Complexes::Multiply, at(0), at(0));
      return complexFunction(operation, false);
    }
  }

  Operation operation;
  Operands operands;
  DataType common;
  ElementType type;
  Recipe recipe;
};

} // namespace

Recipe detail::recipeFor(Operation operation, Operands operands,
                         Typing typing) {
  return RecipeMaker(operation, operands, typing).make();
}

} // namespace dspk::arrays
