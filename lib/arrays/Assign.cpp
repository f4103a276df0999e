// Storing into arrays, and joining them.

#include "dspk/Elementwise.h"

#include "dspk/Scan.h"
#include "lib/arrays/Checks.h"
#include "lib/arrays/Mapping.h"
#include "lib/primitives/Rows.h"
#include "runtime/device/Geometry.h"

namespace dspk::arrays {

using enum ElementType;
using enum Operation;
using namespace detail;
using dspk::detail::reject;

/// As NumPy, drops leading axes of one element that the target has no room for.
static Operand withRankAtMost(const Operand &x, size_t rank) {
  if (!x.array())
    return x;
  View array = *x.array();
  while (array.rank() > rank && array.shape()[0] == 1)
    array = array.select(0, 0);
  return {array, x.type()};
}

static void fill(Stream &stream, const Number &number, const Operand &y) {
  const View &target = *y.array();
  // A GPU would pass the whole of a strided array through a buffer.
  if (primitives::detail::hasTeams(stream.device()) &&
      dspk::detail::extentOf(target).size() > target.elementCount()) {
    Array one = convert(stream, number, y.type());
    return assign(stream, {one, y.type()}, y);
  }
  Number value = y.type().isBool ? Number(valueOf(number) != 0.0) : number;
  run(stream, recipeFor(Where, {true, value, value}, {y.type(), y.type()}),
      target);
}

void assign(Stream &stream, const Operand &given, const Operand &y) {
  Operand x = withRankAtMost(given, y.array() ? y.array()->rank() : 0);
  checkTarget("assignment", stream, std::span<const Operand>(&x, 1), y);
  if (kindOf(x.type()) == Kind::Complex && kindOf(y.type()) != Kind::Complex &&
      !y.type().isBool)
    throw TypeError(
        fmt::format("{} cannot become {}; take its real part, or its "
                    "magnitude",
                    nameOf(x.type()), nameOf(y.type())));
  if (x.number())
    return fill(stream, *x.number(), y);
  if (y.type().isBool && !x.type().isBool)
    return apply(stream, NotEqual, {x, false}, y);
  run(stream, recipeFor(Positive, {x}, {y.type(), y.type()}), *y.array());
}

Array convert(Stream &stream, const Operand &x, DataType type) {
  Array y = allocateResult(stream, std::span(&x, 1), type.element);
  assign(stream, x, {y, type});
  return y;
}

/// The values that each place of `mask` would get, in the shape of `y`.
static Array spread(Stream &stream, const View &mask, const Operand &x,
                    const Operand &y) {
  Array ones(stream, I64, mask.shape());
  assign(stream, {mask, kBool}, ones);
  Array counts =
      primitives::prefixSum(stream, ones.view().reshape({mask.elementCount()}));
  int64_t chosen =
      mask.empty() ? 0 : primitives::detail::readLast(stream, counts);
  if (x.array()->shape()[0] != chosen)
    reject("assignment: the mask chooses {} places, but there are {} values",
           chosen, x.array()->shape()[0]);
  Dims shape = {chosen};
  for (size_t axis = mask.rank(); axis < y.array()->rank(); ++axis)
    shape.push_back(y.array()->shape()[axis]);
  Array values(stream, y.type().element, shape);
  assign(stream, x, {values, y.type()});
  if (chosen == 0)
    return {stream, y.type().element, y.array()->shape()};
  // Before the first chosen place this is -1, which counts from the end.
  apply(stream, Subtract, {counts, 1}, counts);
  return primitives::detail::gatherUnchecked(stream, values, counts, 0);
}

void assignWhere(Stream &stream, const View &mask, const Operand &given,
                 const Operand &y) {
  checkTarget("assignment", stream, std::span<const Operand>(), y);
  const Dims &shape = y.array()->shape();
  if (mask.rank() > shape.size() ||
      !std::equal(mask.shape().begin(), mask.shape().end(), shape.begin()))
    reject("assignment: a mask of shape {} does not fit {}",
           toString(mask.shape()), toString(shape));
  View condition = mask;
  while (condition.rank() < shape.size())
    condition = condition.insertAxis(condition.rank());
  auto store = [&](const Operand &values) {
    apply(stream, Where, {{condition, kBool}, values, y}, y);
  };

  size_t rest = shape.size() - mask.rank();
  Operand x = withRankAtMost(given, rest);
  if (!x.array() || x.array()->rank() <= rest) {
    if (x.number() && !x.hasOwnType() && commonType({x, y}) == y.type())
      return store(x);
    return store({convert(stream, x, y.type()), y.type()});
  }
  Array values = spread(stream, mask, x, y);
  store({values.view().reshape(shape), y.type()});
}

Array concatenate(Stream &stream, Operands parts, size_t axis) {
  if (parts.empty() || !std::ranges::all_of(parts, &Operand::array))
    reject("concatenate: it takes one array or more, and no numbers");
  const View &first = *parts[0].array();
  dspk::detail::checkAxis("concatenate", first, axis);
  Dims shape = first.shape();
  int64_t length = 0;
  for (const Operand &part : parts) {
    const Dims &own = part.array()->shape();
    shape[axis] = own.size() > axis ? own[axis] : 0;
    if (own != shape)
      reject("concatenate: the shapes {} and {} differ beside axis {}",
             toString(first.shape()), toString(own), axis);
    length += own[axis];
  }
  shape[axis] = length;

  DataType type = commonType(parts);
  // Parts that all lie in column-major order are joined without transposing.
  bool isTransposed = std::ranges::all_of(parts, [](const Operand &part) {
    const View &array = *part.array();
    return array.rank() > 1 && array.shape()[0] > 1 &&
           array.strides()[0] == 1 && !array.isContiguous();
  });
  Array y(stream, type.element, shape,
          isTransposed ? columnMajorStrides(shape) : Dims());
  int64_t begin = 0;
  for (const Operand &part : parts) {
    int64_t end = begin + part.array()->shape()[axis];
    assign(stream, part, {y.view().slice(axis, begin, end), type});
    begin = end;
  }
  return y;
}

} // namespace dspk::arrays
