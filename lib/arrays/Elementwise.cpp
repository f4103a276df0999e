// Checks a call, and rewrites what no single kernel computes.

#include "dspk/Elementwise.h"

#include "lib/arrays/Checks.h"
#include "lib/arrays/Mapping.h"

namespace dspk::arrays {

using enum ElementType;
using enum Operation;
using namespace detail;

static bool isInteger(const Operand &operand) {
  return dspk::isInteger(operand.type().element);
}

static Operand truthOf(const Array &array) { return {array, kBool}; }

/// Compares integers that no type holds both of. False if these are not such.
static bool tryComparingExactly(Stream &stream, Operation operation,
                                Operands operands, const Operand &y) {
  if (!isInteger(operands[0]) || !isInteger(operands[1]))
    return false;
  // The answer where the operand on one side is below the other.
  auto ifBelow = [&](size_t side) {
    return operation == NotEqual ||
           (side == 0 ? operation == Less || operation == LessEqual
                      : operation == Greater || operation == GreaterEqual);
  };
  for (size_t side : {0, 1}) {
    const Operand &one = operands[side], &other = operands[1 - side];
    auto applyWith = [&](const Operand &stand, const Operand &result) {
      side == 0 ? apply(stream, operation, {stand, other}, result)
                : apply(stream, operation, {other, stand}, result);
    };
    if (const Number *number = one.number(); number && other.array()) {
      if (int beyond = sideOfRange(*number, other.type().element))
        assign(stream, ifBelow(beyond < 0 ? side : 1 - side), y);
      else if (one.hasOwnType())
        applyWith(*number, y);
      else
        return false;
      return true;
    }
    if (one.array() && other.array() && other.type() == U64 &&
        kindOf(one.type()) == Kind::Signed) {
      Array isNegative = apply(stream, Less, {one, 0});
      Array wrapped = allocateResult(stream, operands, U8);
      applyWith(convert(stream, one, U64), truthOf(wrapped));
      apply(stream, Where,
            {truthOf(isNegative), ifBelow(side), truthOf(wrapped)}, y);
      return true;
    }
  }
  return false;
}

/// Clips in two steps if the ceiling is an array, and drops a bound that lies
/// beyond all integers of the type. False if neither is needed.
static bool tryClippingOtherwise(Stream &stream, Operands operands,
                                 DataType type, const Operand &y) {
  const Operand &x = operands[0], &low = operands[1], &high = operands[2];
  auto isBeyond = [&](const Operand &bound, int side) {
    return dspk::isInteger(type.element) && bound.number() &&
           sideOfRange(*bound.number(), type.element) == side;
  };
  if (isBeyond(low, -1)) {
    apply(stream, Clip, {x, lowestOf(type.element), high}, y);
  } else if (isBeyond(high, 1)) {
    apply(stream, Clip, {x, low, highestOf(type.element)}, y);
  } else if (high.array()) {
    Array raised = allocateResult(stream, operands.first(2), type.element);
    run(stream, recipeFor(Maximum, operands.first(2), {type, type}), raised);
    apply(stream, Minimum, {{raised, type}, high}, y);
  } else {
    return false;
  }
  return true;
}

/// For a call that has been checked.
static void compute(Stream &stream, Operation operation, Operands operands,
                    Typing typing, const Operand &y) {
  auto computeWith = [&](size_t index, const Operand &stand) {
    std::vector<Operand> changed(operands.begin(), operands.end());
    changed[index] = stand;
    compute(stream, operation, changed, typing, y);
  };
  bool isLogical = operation == LogicalAnd || operation == LogicalNot ||
                   operation == LogicalOr || operation == LogicalXor;
  for (size_t i = 0; i < (isLogical ? operands.size() : operation == Where);
       ++i)
    if (operands[i].type() != kBool)
      return computeWith(i, truthOf(convert(stream, operands[i], kBool)));

  if (operation != Where && std::ranges::all_of(operands, &Operand::number)) {
    Array first = convert(stream, operands[0], typing.common);
    return computeWith(0, {first, typing.common});
  }
  if (isComparison(operation) &&
      tryComparingExactly(stream, operation, operands, y))
    return;
  if (operation == Clip &&
      tryClippingOtherwise(stream, operands, typing.common, y))
    return;
  Recipe recipe = recipeFor(operation, operands, typing);
  // A result that was computed in a wider type must wrap in its own.
  if (recipe.result != typing.result.element && y.type() != typing.result) {
    Array result = allocateResult(stream, operands, typing.result.element);
    run(stream, recipe, result);
    return assign(stream, result, y);
  }
  run(stream, recipe, *y.array());
}

Array apply(Stream &stream, Operation operation, Operands operands) {
  Typing typing = typingOf(operation, operands);
  checkDevices(nameOf(operation), stream, operands);
  Array y = allocateResult(stream, operands, typing.result.element);
  compute(stream, operation, operands, typing, {y, typing.result});
  return y;
}

void apply(Stream &stream, Operation operation, Operands operands,
           const Operand &y) {
  Typing typing = typingOf(operation, operands);
  checkTarget(nameOf(operation), stream, operands, y);
  if (kindOf(typing.result) > kindOf(y.type()))
    throw TypeError(std::string(nameOf(operation)) + " gives " +
                    std::string(nameOf(typing.result)) +
                    " here, which cannot be stored in an array of " +
                    std::string(nameOf(y.type())));
  compute(stream, operation, operands, typing, y);
}

} // namespace dspk::arrays
