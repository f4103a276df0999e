// Which kernel computes an operation, in which types, and with what arguments.

#ifndef DSPK_LIB_ARRAYS_RECIPES_H
#define DSPK_LIB_ARRAYS_RECIPES_H

#include "dspk/Kernel.h"
#include "lib/arrays/Types.h"

namespace dspk::arrays::detail {

/// An array, or else a number of the type that the kernel computes in.
struct Input {
  const View *array = nullptr;
  Scalar number;
};

struct Recipe {
  /// Null if the result is the first input.
  const Kernel *kernel = nullptr;
  /// Its twin for operands of any strides, if it has one.
  const Kernel *strided = nullptr;
  /// Whether that takes the first input as I16, as it is.
  bool stridedTakesCounts = false;

  /// The kernel's operands, in its order. A third is a U8 condition.
  std::array<Input, 3> inputs;
  size_t inputCount = 0;

  /// The types to which the inputs are converted, and of the kernel's result.
  ElementType type = ElementType::F32, result = ElementType::F32;
  /// The types as which the kernel sees those: signed words, or complex
  /// numbers' parts.
  ElementType passed = type, passedResult = result;
  /// Whether the kernel can read an operand from its own result.
  bool worksInPlace = true;
  /// Whether it takes the table that reduces large angles.
  bool needsTurn = false;

  /// Its other arguments by value.
  struct Setting {
    std::string_view name;
    std::variant<int64_t, double> value;
  };
  std::array<Setting, 4> settings;
  size_t settingCount = 0;
};

/// The type in which an operation sees its operands, and that of its result.
struct Typing {
  DataType common, result;
};
/// Throws unless the operation takes such operands.
Typing typingOf(Operation operation, Operands operands);

bool isComparison(Operation operation);

/// It refers to the operands. Conditions and the operands of logical operations
/// must be bool already, and the ceiling of Clip a number.
Recipe recipeFor(Operation operation, Operands operands, Typing typing);

/// A scalar of `type`, or one part of a complex one, as a kernel's argument.
Argument argumentOf(std::string_view name, const Scalar &scalar,
                    ElementType type, size_t part = 0);

} // namespace dspk::arrays::detail

#endif // DSPK_LIB_ARRAYS_RECIPES_H
