#include "tools/dspk-compile/check/Inputs.h"

#include "tools/dspk-compile/check/Formula.h"
#include "tools/dspk-compile/check/Interpreter.h"

#include <unordered_map>

namespace dspk::compiler {

/// The magnitude of integers that nothing describes. It fits every type, and
/// gives some ties.
static constexpr int64_t kLargestInteger = 100;

static Word drawSmall(NumberType type, Random &random) {
  if (type.isFloat)
    return type.nearest(random.between(-1, 1));
  int64_t least = type.isUnsigned ? 0 : -kLargestInteger;
  return least + static_cast<int64_t>(random.upTo(kLargestInteger - least));
}

Launch drawArguments(KernelOp kernel, ArrayRef<Word> sizes, Random &random) {
  Launch launch{sizes.vec(), std::vector<Tensor>(sizes.size())};
  for (auto [argument, number, tensor] : llvm::zip(
           kernel.getBody()->getArguments(), launch.numbers, launch.arrays)) {
    NumberType type(argument.getType());
    if (auto array = dyn_cast<ArrayType>(argument.getType())) {
      tensor = Tensor(
          array,
          llvm::map_to_vector(getShape(argument), [&](const IndexExpr &size) {
            return Formula(size).evaluate(sizes.data());
          }));
      if (array.getAccess() == Access::Out)
        continue;
      llvm::fill(tensor.writers, kernel);
      for (Word &word : tensor.words)
        word = drawSmall(type, random);
    } else if (!argument.getType().isIndex()) {
      Attribute preset = getParameter(argument).getPreset();
      if (auto real = dyn_cast_if_present<FloatAttr>(preset))
        number = type.nearest(real.getValueAsDouble());
      else if (auto integer = dyn_cast_if_present<IntegerAttr>(preset))
        number = type.isFloat
                     ? type.nearest(static_cast<double>(integer.getInt()))
                     : type.wrap(integer.getInt());
      else
        number = drawSmall(type, random);
    }
  }
  return launch;
}

bool drawNumbers(DrawOp draw, int64_t low, int64_t high,
                 MutableArrayRef<Word> words, Random &random) {
  NumberType type(draw.getTarget().getType());
  ArrayRef<double> reals = draw.getReals().value_or(ArrayRef<double>());
  if (type.isFloat ? draw.getUnbounded() : !reals.empty())
    throw Fault{draw.getLoc(), type.isFloat
                                   ? "needs bounds to draw floats"
                                   : "needs whole bounds to draw integers"};
  if (draw.getUnbounded()) {
    for (Word &word : words)
      word = type.wrap(random.bits());
    return true;
  }
  if (words.empty() || high < low)
    return words.empty();
  if (type.isFloat && draw.getStep() == 1 && !draw.getDistinct()) {
    double least = reals.empty() ? static_cast<double>(low) : reals.front();
    double most = reals.empty() ? static_cast<double>(high) : reals.back();
    for (Word &word : words)
      word = type.nearest(random.between(least, most));
    // Faults gather at the bounds, which chance would never give.
    if (words.size() > 2)
      for (double bound : {least, most})
        words[random.upTo(words.size() - 1)] = type.nearest(bound);
    return true;
  }

  uint64_t last = (static_cast<uint64_t>(high) - low) / draw.getStep();
  if (draw.getDistinct() && last < words.size() - 1)
    return false;
  // A shuffle of 0 to `last` that holds only the places it has disturbed.
  std::unordered_map<uint64_t, uint64_t> moved;
  auto at = [&](uint64_t place) -> uint64_t & {
    return moved.try_emplace(place, place).first->second;
  };
  for (auto [i, word] : llvm::enumerate(words)) {
    uint64_t pick = draw.getDistinct()
                        ? std::exchange(at(i + random.upTo(last - i)), +at(i))
                        : random.upTo(last);
    auto number = static_cast<int64_t>(low + pick * draw.getStep());
    word = type.isFloat ? type.nearest(static_cast<double>(number))
                        : type.wrap(number);
  }
  return true;
}

} // namespace dspk::compiler
