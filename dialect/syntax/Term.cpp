#include "dialect/syntax/Term.h"

namespace dspk::compiler {

Value Term::getArray() const {
  const auto *value = as<Value>();
  return value && isa<ArrayType>(value->getType()) ? *value : Value();
}

bool Term::isNumber() const {
  return !getArray() && !as<TermType>() && !as<Callable>() && !as<Terms>();
}

std::string Term::describe() const {
  if (Value value = getArray()) {
    ArrayType type = getArrayType(value);
    return "an array of " +
           getScalarTypeName(type.getElement(), type.getComplex());
  }
  if (const auto *value = as<Value>())
    return getScalarTypeName(value->getType());
  if (const auto *list = as<Terms>())
    return list->empty() ? "nothing" : std::to_string(list->size()) + " values";
  if (const auto *type = as<TermType>())
    return "the type " + type->str();
  return as<Integer>()      ? "an integer"
         : as<double>()     ? "a float"
         : as<IndexExpr>()  ? "index"
         : as<Conditions>() ? "i1"
         : as<Complex>()    ? "complex"
                            : "a function";
}

} // namespace dspk::compiler
