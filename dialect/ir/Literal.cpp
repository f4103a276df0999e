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

LogicalResult ExampleOp::verify() {
  auto kernel = dyn_cast_if_present<KernelOp>(
      SymbolTable::lookupSymbolIn((*this)->getParentOp(), getKernel()));
  if (!kernel)
    return emitOpError("names @") << getKernel() << ", which is no dspk.kernel";
  // The kernel may stand later in the file, and then is not verified yet.
  if (failed(kernel.verifyInvariants()))
    return failure();
  if (getExpected().empty())
    return emitOpError("expects nothing");

  llvm::StringMap<Type> types;
  for (BlockArgument argument : kernel.getBody()->getArguments()) {
    StringRef name = compiler::getName(argument);
    types[name] = argument.getType();
    auto array = dyn_cast<ArrayType>(argument.getType());
    ParameterAttr parameter = getParameter(argument);
    bool isOut = array && array.getAccess() == Access::Out;
    bool isOptional = argument.getType().isIndex() || isOut ||
                      (parameter && parameter.getPreset());
    if (!isOptional && !getGiven().contains(name))
      return emitOpError("gives no %") << name;
    if (isOut && getGiven().contains(name))
      return emitOpError("gives %") << name << ", which is 'out'";
    if (getExpected().contains(name) &&
        (!array || array.getAccess() == Access::In))
      return emitOpError("expects %") << name << ", which is never written";
  }
  for (DictionaryAttr literals : {getGiven(), getExpected()})
    for (NamedAttribute entry : literals) {
      StringRef name = entry.getName();
      if (!types.contains(name))
        return emitOpError("names %")
               << name << ", which is not in the signature";
      if (!Literal::read(entry.getValue(), types[name]))
        return emitOpError("needs for %")
               << name << " lists of equal lengths, nested once for each axis";
    }
  return success();
}

} // namespace dspk::compiler
