// The syntax of the ops on numbers of any type.

#include "dialect/syntax/Syntax.h"

namespace dspk::compiler {

ParseResult CastOp::parse(OpAsmParser &parser, OperationState &state) {
  return failure(parseValue(parser, state.operands.emplace_back()) ||
                 parser.parseKeyword("to") ||
                 parseScalarType(parser, state.types.emplace_back()));
}

void CastOp::print(OpAsmPrinter &printer) {
  printer << " " << getValue() << " to " << getScalarTypeName(getType());
}

ParseResult KeyOp::parse(OpAsmParser &parser, OperationState &state) {
  if (parseValue(parser, state.operands.emplace_back()))
    return failure();
  if (parser.parseOptionalKeyword("to")) {
    state.addTypes(getKeyType(state.operands.front().getType()));
    return success();
  }
  state.addAttribute("inverse", parser.getBuilder().getUnitAttr());
  return parseScalarType(parser, state.types.emplace_back());
}

void KeyOp::print(OpAsmPrinter &printer) {
  printer << " " << getValue();
  if (getInverse())
    printer << " to " << getScalarTypeName(getType());
}

ParseResult LimitOp::parse(OpAsmParser &parser, OperationState &state) {
  if (parseOptionalEnum<LimitAttr>(parser, state, "which",
                                   {"min", "max", "epsilon", "tiny"}))
    return parser.emitError(parser.getCurrentLocation(),
                            "expected min, max, epsilon or tiny");
  return failure(parser.parseColon() ||
                 parseScalarType(parser, state.types.emplace_back()));
}

void LimitOp::print(OpAsmPrinter &printer) {
  printer << " " << stringifyLimit(getWhich()) << " : "
          << getScalarTypeName(getType());
}

static ParseResult parsePair(OpAsmParser &parser, OperationState &state) {
  return failure(parseValue(parser, state.operands.emplace_back()) ||
                 parser.parseComma() ||
                 parseValue(parser, state.operands.emplace_back()));
}

ParseResult CompareOp::parse(OpAsmParser &parser, OperationState &state) {
  if (parseOptionalEnum<OrderAttr>(parser, state, "order",
                                   {"lt", "le", "eq", "ne", "ge", "gt"}))
    return parser.emitError(parser.getCurrentLocation(),
                            "expected lt, le, eq, ne, ge or gt");
  state.addTypes(parser.getBuilder().getI1Type());
  return parsePair(parser, state);
}

void CompareOp::print(OpAsmPrinter &printer) {
  printer << " " << stringifyOrder(getOrder()) << " " << getOperands();
}

ParseResult CombineOp::parse(OpAsmParser &parser, OperationState &state) {
  if (parseFold(parser, state) || parsePair(parser, state))
    return failure();
  state.addTypes(state.operands.front().getType());
  return success();
}

void CombineOp::print(OpAsmPrinter &printer) {
  printer << " " << getFold() << " " << getOperands();
}

} // namespace dspk::compiler
