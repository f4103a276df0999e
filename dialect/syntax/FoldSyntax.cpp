// The syntax of reductions and scans.

#include "dialect/syntax/Syntax.h"

namespace dspk::compiler {

ParseResult parseFold(OpAsmParser &parser, OperationState &state) {
  StringRef fold;
  if (parser.parseOptionalKeyword(&fold))
    return parser.emitError(parser.getCurrentLocation(),
                            "expected add, min or max");
  state.addAttribute("fold", parser.getBuilder().getStringAttr(fold));
  return success();
}

static void parseFlag(OpAsmParser &parser, OperationState &state,
                      StringRef name) {
  if (succeeded(parser.parseOptionalKeyword(name)))
    state.addAttribute(name, parser.getBuilder().getUnitAttr());
}

/// The fold's name; empty if a region is to follow.
static StringRef parseOptionalFold(OpAsmParser &parser, OperationState &state) {
  StringRef fold;
  if (succeeded(parser.parseOptionalKeyword(&fold)))
    state.addAttribute("fold", parser.getBuilder().getStringAttr(fold));
  return fold;
}

static ParseResult
parseValues(OpAsmParser &parser, OperationState &state,
            AsmParser::Delimiter delimiter = AsmParser::Delimiter::None) {
  return parser.parseCommaSeparatedList(delimiter, [&] {
    return parseValue(parser, state.operands.emplace_back());
  });
}

/// `combine` `commutative`? (earlier) `with` (later) `identity` (values) body
static ParseResult parseCombiner(OpAsmParser &parser, OperationState &state,
                                 bool isNamed) {
  if (isNamed) {
    state.addRegion();
    return success();
  }
  if (parser.parseOptionalKeyword("combine"))
    return parser.emitError(parser.getNameLoc(),
                            "needs add, min or max, or a 'combine' region");
  parseFlag(parser, state, "commutative");
  Arguments earlier, later;
  if (parser.parseArgumentList(earlier, AsmParser::Delimiter::Paren) ||
      parser.parseKeyword("with") ||
      parser.parseArgumentList(later, AsmParser::Delimiter::Paren) ||
      parser.parseKeyword("identity"))
    return failure();
  size_t before = state.operands.size();
  if (parseValues(parser, state, AsmParser::Delimiter::Paren))
    return failure();
  size_t count = state.types.size();
  if (earlier.size() != count || later.size() != count ||
      state.operands.size() - before != count)
    return parser.emitError(parser.getNameLoc(), "has ")
           << count << " terms, and needs as many in each list of 'combine'";
  for (auto [a, b, type] : llvm::zip(earlier, later, state.types))
    a.type = b.type = type;
  earlier.append(later);
  return parseBody(parser, state, earlier);
}

static void printCombiner(OpAsmPrinter &printer, Region &region,
                          ValueRange identity, bool commutative) {
  if (region.empty())
    return;
  ValueRange arguments = region.getArguments();
  printer << (commutative ? " combine commutative (" : " combine (")
          << arguments.take_front(identity.size()) << ") with ("
          << arguments.take_back(identity.size()) << ") identity (" << identity
          << ")";
  printBody(printer, region);
}

ParseResult ReduceOp::parse(OpAsmParser &parser, OperationState &state) {
  Arguments axes;
  Formulas formulas;
  StringRef fold = parseOptionalFold(parser, state);
  parseLevel(parser, state);
  auto parseInto = [&]() -> ParseResult {
    return failure(fold == "smallest" &&
                   (parser.parseKeyword("into") || parseValues(parser, state)));
  };
  if (parseAxes(parser, state, axes, formulas) ||
      parseBodyWhere(parser, state, axes, parseInto))
    return failure();

  TypeRange terms = state.regions.front()->back().back().getOperandTypes();
  if (terms.empty())
    return parser.emitError(parser.getNameLoc(),
                            "must yield one term, or several");
  if (fold != "smallest")
    state.addTypes(terms);
  if (fold == "argmin" || fold == "argmax")
    state.addTypes(parser.getBuilder().getIndexType());
  if (parseCombiner(parser, state, !fold.empty()))
    return failure();
  addFormulas(state, formulas);
  return success();
}

void ReduceOp::print(OpAsmPrinter &printer) {
  if (std::optional<StringRef> fold = getFold())
    printer << " " << *fold;
  if (std::optional<Level> level = getLevel())
    printer << " " << stringifyLevel(*level);
  printAxes(printer, *this);
  if (getFold() == "smallest")
    printer << " into " << getPlainOperands(*this);
  printBody(printer, getRegion());
  printCombiner(printer, getCombiner(), getPlainOperands(*this),
                getCommutative());
}

ParseResult ScanOp::parse(OpAsmParser &parser, OperationState &state) {
  parseFlag(parser, state, "exclusive");
  StringRef fold = parseOptionalFold(parser, state);
  if (parseValues(parser, state))
    return failure();
  state.addTypes(TypeRange(state.operands));
  return parseCombiner(parser, state, !fold.empty());
}

void ScanOp::print(OpAsmPrinter &printer) {
  if (getExclusive())
    printer << " exclusive";
  if (std::optional<StringRef> fold = getFold())
    printer << " " << *fold;
  printer << " " << getTerms();
  printCombiner(printer, getCombiner(), getInputs().drop_front(getNumResults()),
                getCommutative());
}

} // namespace dspk::compiler
