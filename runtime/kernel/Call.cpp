#include "runtime/kernel/Call.h"

#include "runtime/support/Internals.h"
#include "runtime/support/Text.h"

#include <cmath>
#include <cstring>
#include <utility>

namespace dspk::detail {

template <typename T>
static T toInteger(const Argument::Value &value, std::string_view name) {
  auto narrow = [&](auto number) {
    if (!std::in_range<T>(number))
      reject("{} is {}, which does not fit in {}", name, number,
             toString(elementTypeOf<T>()));
    return static_cast<T>(number);
  };
  if (const auto *number = std::get_if<int64_t>(&value))
    return narrow(*number);
  if (const auto *number = std::get_if<uint64_t>(&value))
    return narrow(*number);
  reject("{} must be an integer", name);
}

template <typename T>
static std::complex<T> toComplex(const Argument::Value &value,
                                 std::string_view name) {
  if (const auto *number = std::get_if<int64_t>(&value))
    return static_cast<T>(*number);
  if (const auto *number = std::get_if<uint64_t>(&value))
    return static_cast<T>(*number);
  auto number = std::get<std::complex<double>>(value);
  for (double part : {number.real(), number.imag()})
    if (std::isfinite(part) && std::isinf(static_cast<T>(part)))
      reject("{} is {}, which does not fit in {}", name, part,
             toString(elementTypeOf<T>()));
  return std::complex<T>(number);
}

template <typename T>
static T toReal(const Argument::Value &value, std::string_view name) {
  std::complex<T> number = toComplex<T>(value, name);
  if (number.imag() != 0)
    reject("{} must be real", name);
  return number.real();
}

void encodeValue(const Argument::Value &value, ElementType type,
                 std::string_view name, std::byte *destination) {
  auto store = [&](auto number) {
    std::memcpy(destination, &number, sizeof(number));
  };
  switch (type) {
  case ElementType::I8:
    return store(toInteger<int8_t>(value, name));
  case ElementType::U8:
    return store(toInteger<uint8_t>(value, name));
  case ElementType::I16:
    return store(toInteger<int16_t>(value, name));
  case ElementType::U16:
    return store(toInteger<uint16_t>(value, name));
  case ElementType::I32:
    return store(toInteger<int32_t>(value, name));
  case ElementType::U32:
    return store(toInteger<uint32_t>(value, name));
  case ElementType::I64:
    return store(toInteger<int64_t>(value, name));
  case ElementType::U64:
    return store(toInteger<uint64_t>(value, name));
  case ElementType::F32:
    return store(toReal<float>(value, name));
  case ElementType::F64:
    return store(toReal<double>(value, name));
  case ElementType::C64:
    return store(toComplex<float>(value, name));
  case ElementType::C128:
    return store(toComplex<double>(value, name));
  }
}

Argument namedValue(std::string_view name, double value, ElementType type) {
  if (isInteger(type) && value == std::trunc(value) && std::abs(value) < 0x1p63)
    return {name, static_cast<int64_t>(value)};
  return {name, value};
}

Call::Call(const Kernel &handle, Arguments arguments, Outputs outputs)
    : kernel(stateOf(handle)), boundVariant(Internals::boundVariant(handle)),
      given(kernel.signature.arguments.size()),
      sizes(kernel.signature.sizes.size()) {
  assign(arguments);
  checkPresent(outputs);
  selectInstance(Internals::boundInstance(handle));
  solveSizes(sizes);
  if (std::string reason = whyShapesDisagree(sizes); !reason.empty())
    reject("{}", reason);
}

void Call::assign(Arguments arguments) {
  const Signature &signature = kernel.signature;
  size_t nextArray = 0;
  for (const Argument &argument : arguments) {
    auto size =
        std::ranges::find(signature.sizes, argument.name(), &SizeInfo::name);
    if (size != signature.sizes.end()) {
      assignSize(size - signature.sizes.begin(), argument);
      continue;
    }

    size_t index = 0;
    if (argument.name().empty()) {
      while (nextArray < given.size() &&
             signature.arguments[nextArray].access == Access::Value)
        ++nextArray;
      index = nextArray++;
      if (index >= given.size())
        reject("too many arrays; call it as {}", toString(signature));
    } else {
      index = std::ranges::find(signature.arguments, argument.name(),
                                &ArgumentInfo::name) -
              signature.arguments.begin();
      if (index == given.size())
        reject("there is no argument '{}'; call it as {}", argument.name(),
               toString(signature));
    }

    const ArgumentInfo &info = signature.arguments[index];
    if (std::exchange(given[index], &argument))
      reject("{} is given twice", info.name);
    if ((info.access == Access::Value) == (array(index) != nullptr))
      reject("{} must be {}", info.name,
             array(index) ? "a number, not an array"
                          : "an array, not a number");
  }
}

void Call::assignSize(size_t index, const Argument &argument) {
  if (sizes[index])
    reject("{} is given twice", argument.name());
  sizes[index] = toInteger<int64_t>(argument.value(), argument.name());
}

void Call::checkPresent(Outputs outputs) {
  const Signature &signature = kernel.signature;
  for (size_t i = 0; i < given.size(); ++i) {
    const ArgumentInfo &info = signature.arguments[i];
    bool isOptional =
        info.access == Access::InOut
            ? outputs == Outputs::InOutOptional
            : info.access != Access::In &&
                  (info.defaultValue || outputs != Outputs::Required);
    if (!given[i] && !isOptional)
      reject("{} is missing; call it as {}", info.name, toString(signature));
    if (array(i) && array(i)->rank() != info.shape.size())
      reject("{} has shape {}, but must have rank {}: [{}]", info.name,
             toString(array(i)->shape()), info.shape.size(), join(info.shape));
  }
  // Parameters are never inferred, or a wrong output would pass as a choice.
  for (size_t i = 0; i < sizes.size(); ++i) {
    const SizeInfo &info = signature.sizes[i];
    if (info.kind != SizeKind::Parameter || sizes[i])
      continue;
    if (!info.defaultValue)
      reject("{} is missing; call it as {}", info.name, toString(signature));
    sizes[i] = info.defaultValue;
  }
}

void Call::selectInstance(std::optional<size_t> bound) {
  const Signature &signature = kernel.signature;
  std::vector<const InstanceInfo *> fitting;
  for (size_t i = 0; i < signature.instances.size(); ++i)
    if (bound.value_or(i) == i)
      fitting.push_back(&signature.instances[i]);

  std::vector<std::string> decided;
  for (size_t i = 0; i < given.size(); ++i) {
    if (!array(i))
      continue;
    std::vector<std::string_view> allowed;
    for (const InstanceInfo *candidate : fitting)
      if (!std::ranges::count(allowed, toString(candidate->types[i])))
        allowed.push_back(toString(candidate->types[i]));
    ElementType type = array(i)->type();
    const std::string &name = signature.arguments[i].name;
    if (std::erase_if(fitting, [&](const InstanceInfo *candidate) {
          return candidate->types[i] != type;
        }) == 0)
      continue;
    if (fitting.empty())
      reject("{} holds {}, but must hold {}{}{}; convert it", name,
             toString(type), join(allowed, {}, " or "),
             decided.empty() ? "" : " when ", join(decided, {}, " and "));
    decided.push_back(fmt::format("{} holds {}", name, toString(type)));
  }
  if (fitting.size() > 1)
    reject("the arrays given fit several instances ({}); choose one",
           join(fitting, &InstanceInfo::name, "; "));
  instance = fitting.front();
}

void Call::solveSizes(Sizes &sizes) const {
  // The plainest evidence first, so that a disagreement is blamed on an output
  // rather than an input, and on a formula rather than a bare size.
  auto solveOne = [&](bool useOutputs, bool useFormulas) {
    for (size_t i = 0; i < given.size(); ++i) {
      if (!array(i) ||
          (!useOutputs && kernel.signature.arguments[i].access == Access::Out))
        continue;
      for (size_t axis = 0; axis < array(i)->rank(); ++axis) {
        const schema::Expr &length = kernel.lengthOf(i, axis);
        if ((useFormulas || length.postfix()->size() == 1) &&
            solve(length, array(i)->shape()[axis], sizes))
          return true;
      }
    }
    return false;
  };
  while (solveOne(false, false) || solveOne(false, true) ||
         solveOne(true, false) || solveOne(true, true)) {
  }
}

Dims Call::shapeOf(size_t argument, const Sizes &sizes) const {
  const ArgumentInfo &info = kernel.signature.arguments[argument];
  Dims shape;
  for (size_t axis = 0; axis < info.shape.size(); ++axis) {
    std::optional<int64_t> length =
        evaluate(kernel.lengthOf(argument, axis), sizes);
    if (!length)
      reject("the length {} of {} overflows with {}", info.shape[axis],
             info.name, describe(sizes));
    shape.push_back(std::max<int64_t>(*length, 0));
  }
  return shape;
}

std::string Call::describe(const Sizes &sizes) const {
  std::vector<std::string> known;
  for (size_t i = 0; i < sizes.size(); ++i)
    if (sizes[i])
      known.push_back(
          fmt::format("{} = {}", kernel.signature.sizes[i].name, *sizes[i]));
  return join(known);
}

std::string Call::whyShapesDisagree(const Sizes &sizes) const {
  for (size_t i = 0; i < sizes.size(); ++i) {
    const SizeInfo &info = kernel.signature.sizes[i];
    if (info.kind == SizeKind::Shape && sizes[i].value_or(0) < 0)
      return fmt::format("the size {} would be negative: {}", info.name,
                         describe(sizes));
    if (info.kind == SizeKind::Tunable && sizes[i] &&
        !std::ranges::count(info.candidates, *sizes[i]))
      return fmt::format(
          "{} is {}, but must be one of {}", info.name, *sizes[i],
          join(info.candidates, [](int64_t n) { return std::to_string(n); }));
  }
  for (size_t i = 0; i < given.size(); ++i) {
    const ArgumentInfo &info = kernel.signature.arguments[i];
    bool isKnown = array(i) != nullptr;
    for (size_t axis = 0; isKnown && axis < info.shape.size(); ++axis)
      isKnown = !firstUnknown(kernel.lengthOf(i, axis), sizes);
    if (isKnown && array(i)->shape() != shapeOf(i, sizes))
      return fmt::format(
          "{} has shape {}, but must have shape {}, which is [{}] with {}",
          info.name, toString(array(i)->shape()), toString(shapeOf(i, sizes)),
          join(info.shape), describe(sizes));
  }
  return "";
}

std::string Call::completeSizes(Sizes &sizes) const {
  const std::vector<SizeInfo> &infos = kernel.signature.sizes;
  solveSizes(sizes);
  for (size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i])
      continue;
    sizes[i] = infos[i].defaultValue;
    if (!sizes[i] && infos[i].kind == SizeKind::Tunable)
      sizes[i] = infos[i].candidates.front();
    solveSizes(sizes);
  }
  for (size_t i = 0; i < sizes.size(); ++i)
    if (!sizes[i])
      reject("the arrays given do not decide the size {}; give it by name",
             infos[i].name);
  return whyShapesDisagree(sizes);
}

} // namespace dspk::detail
