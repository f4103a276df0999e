// The syntax of what a file tells the checker.

#include "dialect/ir/Literal.h"
#include "dialect/syntax/Syntax.h"

namespace dspk::compiler {

static bool isAt(OpAsmParser &parser, char next) {
  return *parser.getCurrentLocation().getPointer() == next;
}

/// Whether a number with a point comes next.
static bool isAtFloat(OpAsmParser &parser) {
  const char *text = parser.getCurrentLocation().getPointer();
  for (text += *text == '-'; llvm::isDigit(*text);)
    ++text;
  return *text == '.';
}

/// A number, or a list of literals.
static ParseResult parseLiteral(OpAsmParser &parser, Attribute &literal) {
  Builder &builder = parser.getBuilder();
  if (isAt(parser, '[')) {
    SmallVector<Attribute> items;
    if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
          return parseLiteral(parser, items.emplace_back());
        }))
      return failure();
    literal = builder.getArrayAttr(items);
    return success();
  }
  double real = 0;
  if (isAtFloat(parser)) {
    ParseResult result = parser.parseFloat(real);
    literal = builder.getF64FloatAttr(real);
    return result;
  }
  SMLoc location = parser.getCurrentLocation();
  bool isNegative = succeeded(parser.parseOptionalMinus());
  if (StringRef name;
      succeeded(parser.parseOptionalKeyword(&name, {"inf", "nan"}))) {
    real = name == "nan" ? NAN : INFINITY;
    literal = builder.getF64FloatAttr(isNegative ? -real : real);
    return success();
  }
  APInt integer;
  OptionalParseResult parsed = parser.parseOptionalInteger(integer);
  if (!parsed.has_value() || failed(*parsed) || integer.getActiveBits() > 64)
    return parser.emitError(location, "expected a number of at most 64 bits, "
                                      "inf, nan or a list");
  integer = integer.zextOrTrunc(Literal::kIntegerBits);
  literal =
      builder.getIntegerAttr(builder.getIntegerType(Literal::kIntegerBits),
                             isNegative ? -integer : integer);
  return success();
}

static void printLiteral(OpAsmPrinter &printer, Attribute literal) {
  if (auto list = dyn_cast<ArrayAttr>(literal)) {
    printer << "[";
    llvm::interleaveComma(list, printer,
                          [&](Attribute item) { printLiteral(printer, item); });
    printer << "]";
    return;
  }
  auto real = dyn_cast<FloatAttr>(literal);
  if (!real || real.getValue().isFinite())
    return printer.printAttributeWithoutType(literal);
  printer << (real.getValue().isNaN()        ? "nan"
              : real.getValue().isNegative() ? "-inf"
                                             : "inf");
}

/// `(` %name `=` literal, ... `)`
static ParseResult parseLiterals(OpAsmParser &parser, OperationState &state,
                                 StringRef attribute) {
  NamedAttrList literals;
  auto parseEntry = [&]() -> ParseResult {
    OpAsmParser::UnresolvedOperand name;
    Attribute literal;
    if (parser.parseOperand(name) || parser.parseEqual() ||
        parseLiteral(parser, literal))
      return failure();
    if (literals.set(name.name.drop_front(), literal))
      return parser.emitError(name.location, "named twice");
    return success();
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseEntry))
    return failure();
  state.addAttribute(attribute, literals.getDictionary(parser.getContext()));
  return success();
}

static void printLiterals(OpAsmPrinter &printer, DictionaryAttr literals) {
  printer << "(";
  llvm::interleaveComma(literals, printer, [&](NamedAttribute entry) {
    printer << "%" << entry.getName().strref() << " = ";
    printLiteral(printer, entry.getValue());
  });
  printer << ")";
}

ParseResult ExampleOp::parse(OpAsmParser &parser, OperationState &state) {
  StringAttr kernel;
  if (parser.parseSymbolName(kernel))
    return failure();
  state.addAttribute("kernel", FlatSymbolRefAttr::get(kernel));
  return failure(parseLiterals(parser, state, "given") || parser.parseArrow() ||
                 parseLiterals(parser, state, "expected"));
}

void ExampleOp::print(OpAsmPrinter &printer) {
  printer << " " << getKernelAttr();
  printLiterals(printer, getGiven());
  printer << " -> ";
  printLiterals(printer, getExpected());
}

ParseResult InputsOp::parse(OpAsmParser &parser, OperationState &state) {
  Formulas formulas;
  if (isAt(parser, '(') &&
      ExprParser(parser).parseConditions(formulas.conditions))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("unwritten")) &&
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
        return parseValue(parser, state.operands.emplace_back());
      }))
    return failure();
  addFormulas(state, formulas);
  if (isAt(parser, '{'))
    return parseBody(parser, state, {});
  ensureTerminator(*state.addRegion(), parser.getBuilder(), state.location);
  return success();
}

void InputsOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printConditions(printer, getFormulasAsWritten(*this).conditions);
  if (OperandRange arrays = getPlainOperands(*this); !arrays.empty())
    printer << " unwritten (" << arrays << ")";
  printBody(printer, getRegion());
}

ParseResult DrawOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  ExprParser exprs(parser);
  Formulas formulas;
  if (parseValue(parser, state.operands.emplace_back()) ||
      (isAt(parser, '[') && exprs.parseIndices(formulas.indices)))
    return failure();
  IndexExpr low, high;
  if (parser.parseOptionalKeyword("from")) {
    state.addAttribute("unbounded", builder.getUnitAttr());
  } else if (isAtFloat(parser)) {
    std::array<double, 2> reals{};
    if (parser.parseFloat(reals[0]) || parser.parseKeyword("to") ||
        parser.parseFloat(reals[1]))
      return failure();
    state.addAttribute("reals", builder.getDenseF64ArrayAttr(reals));
  } else {
    int64_t step = 1;
    if (exprs.parse(low) || parser.parseKeyword("to") || exprs.parse(high) ||
        (succeeded(parser.parseOptionalKeyword("by")) &&
         parser.parseInteger(step)))
      return failure();
    state.addAttribute(
        "step", builder.getIntegerAttr(
                    builder.getIntegerType(64, /*isSigned=*/true), step));
    if (succeeded(parser.parseOptionalKeyword("distinct")))
      state.addAttribute("distinct", builder.getUnitAttr());
  }
  formulas.indices.append({low, high});
  addFormulas(state, formulas);
  return success();
}

void DrawOp::print(OpAsmPrinter &printer) {
  Formulas formulas = getFormulasAsWritten(*this);
  IndexExpr high = formulas.indices.pop_back_val();
  IndexExpr low = formulas.indices.pop_back_val();
  printer << " " << getTarget();
  if (!formulas.indices.empty())
    printIndices(printer, formulas.indices);
  if (getUnbounded())
    return;
  printer << " from ";
  if (std::optional<ArrayRef<double>> reals = getReals()) {
    llvm::interleave(
        *reals, printer, [&](double bound) { printer << APFloat(bound); },
        " to ");
    return;
  }
  printExpr(printer, low);
  printer << " to ";
  printExpr(printer, high);
  if (getStep() != 1)
    printer << " by " << getStep();
  printer << (getDistinct() ? " distinct" : "");
}

} // namespace dspk::compiler
