#include "dialect/ir/Literal.h"

namespace dspk::compiler {

static bool flatten(Attribute item, size_t axis, size_t rank,
                    Literal &literal) {
  if (axis == rank) {
    literal.numbers.push_back(item);
    auto integer = dyn_cast<IntegerAttr>(item);
    return integer ? integer.getType().isInteger(Literal::kIntegerBits)
                   : isa<FloatAttr>(item);
  }
  auto list = dyn_cast<ArrayAttr>(item);
  if (!list)
    return false;
  if (literal.shape.size() == axis)
    literal.shape.push_back(std::ssize(list));
  return literal.shape[axis] == std::ssize(list) &&
         llvm::all_of(list, [&](Attribute inner) {
           return flatten(inner, axis + 1, rank, literal);
         });
}

std::optional<Literal> Literal::read(Attribute lists, Type type) {
  auto array = dyn_cast<ArrayType>(type);
  size_t rank = array ? array.getRank() : 0;
  Literal literal;
  if (!flatten(lists, 0, rank + (array && array.getComplex()), literal) ||
      (literal.shape.size() > rank && literal.shape.pop_back_val() != 2))
    return std::nullopt;
  return literal;
}

/// Why `example` is no launch of `kernel`; empty if it is one.
static std::string findMismatch(ExampleOp example, KernelOp kernel) {
  llvm::StringMap<Type> types;
  for (BlockArgument argument : kernel.getBody()->getArguments()) {
    StringRef name = getName(argument);
    types[name] = argument.getType();
    auto array = dyn_cast<ArrayType>(argument.getType());
    ParameterAttr parameter = getParameter(argument);
    bool isOut = array && array.getAccess() == Access::Out;
    bool isOptional = argument.getType().isIndex() || isOut ||
                      (parameter && parameter.getPreset());
    if (!isOptional && !example.getGiven().contains(name))
      return ("gives no %" + name).str();
    if (isOut && example.getGiven().contains(name))
      return ("gives %" + name + ", which is 'out'").str();
    if (example.getExpected().contains(name) &&
        (!array || array.getAccess() == Access::In))
      return ("expects %" + name + ", which is never written").str();
  }
  for (DictionaryAttr literals : {example.getGiven(), example.getExpected()})
    for (NamedAttribute entry : literals) {
      StringRef name = entry.getName();
      if (!types.contains(name))
        return ("names %" + name + ", which is not in the signature").str();
      if (!Literal::read(entry.getValue(), types[name]))
        return ("needs for %" + name +
                " lists of equal lengths, nested once for each axis")
            .str();
    }
  return "";
}

LogicalResult ExampleOp::verify() {
  if (getExpected().empty())
    return emitOpError("expects nothing");
  // An example of complex numbers suits only the instances that have them.
  std::string mismatch =
      "names @" + getKernel().str() + ", which is no dspk.kernel";
  for (KernelOp kernel : (*this)->getBlock()->getOps<KernelOp>())
    if (kernel.getSymName() == getKernel() &&
        (mismatch = findMismatch(*this, kernel)).empty())
      return success();
  return emitOpError(mismatch);
}

} // namespace dspk::compiler
