// What TableGen generates, and the methods of the types.

#include "dialect/ir/Ops.h"
#include "dialect/syntax/Syntax.h"

using namespace dspk::compiler;

#include "dialect/Dialect.cpp.inc"
#include "dialect/Enums.cpp.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/Types.cpp.inc"
#define GET_ATTRDEF_CLASSES
#include "dialect/Attrs.cpp.inc"
#define GET_OP_CLASSES
#include "dialect/Ops.cpp.inc"

void DspkDialect::initialize() {
  addTypes<
#define GET_TYPEDEF_LIST
#include "dialect/Types.cpp.inc"
      >();
  addAttributes<
#define GET_ATTRDEF_LIST
#include "dialect/Attrs.cpp.inc"
      >();
  addOperations<
#define GET_OP_LIST
#include "dialect/Ops.cpp.inc"
      >();
}

// Constants keep every bit of a double until the type is chosen.
const llvm::fltSemantics &RealType::getFloatSemantics() const {
  return APFloat::IEEEdouble();
}

Type BitsType::parse(AsmParser &parser) {
  return parser.getBuilder().getIntegerType(kWidth);
}

void BitsType::print(AsmPrinter &) const {}

unsigned ArrayType::getElementBytes() const {
  return getElement().getIntOrFloatBitWidth() / 8 * getParts();
}

Type ArrayType::getSignlessElement() const {
  if (auto integer = dyn_cast<IntegerType>(getElement()))
    return IntegerType::get(getContext(), integer.getWidth());
  return getElement();
}
