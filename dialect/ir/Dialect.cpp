// What TableGen generates, and the methods of the types.

#include "dialect/ir/Ops.h"

using namespace dspk::compiler;

// A directive of the assembly formats: a value whose type need not be stated.
static ParseResult parseUntyped(OpAsmParser &parser,
                                OpAsmParser::UnresolvedOperand &operand,
                                Type &type) {
  SmallVector<Value, 1> values;
  if (parser.parseOperand(operand) ||
      parser.resolveOperand(operand, Type(), values))
    return failure();
  type = values.front().getType();
  return success();
}

static void printUntyped(OpAsmPrinter &printer, Operation *, Value value,
                         Type) {
  printer << value;
}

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

std::string dspk::compiler::getScalarTypeName(Type type, bool complex) {
  if (auto parts = dyn_cast<ComplexType>(type))
    return getScalarTypeName(parts.getElementType(), /*complex=*/true);
  if (complex)
    return isa<RealType>(type) ? "complex"
                               : "complex<" + getScalarTypeName(type) + ">";
  if (isa<RealType>(type))
    return "real";
  if (auto generic = dyn_cast<GenericType>(type))
    return generic.getTypeName().str();
  if (type.isInteger(BitsType::kWidth))
    return type.isUnsignedInteger() ? "ubits" : "bits";
  if (type.isUnsignedInteger())
    return "u" + std::to_string(type.getIntOrFloatBitWidth());
  return llvm::formatv("{0}", type);
}

Type dspk::compiler::findScalarType(StringRef name, MLIRContext *context) {
  Builder builder(context);
  bool isUnsigned = name.starts_with("u");
  unsigned bits = name == "bits" || name == "ubits" ? BitsType::kWidth : 0;
  if (bits != 0 || ((isUnsigned || name.starts_with("i")) &&
                    !name.drop_front().getAsInteger(10, bits) &&
                    llvm::is_contained({1U, 8U, 16U, 32U, 64U}, bits)))
    return isUnsigned ? builder.getIntegerType(bits, /*isSigned=*/false)
                      : builder.getIntegerType(bits);
  return name == "real"    ? RealType::get(context)
         : name == "f32"   ? builder.getF32Type()
         : name == "f64"   ? builder.getF64Type()
         : name == "index" ? builder.getIndexType()
                           : Type();
}
