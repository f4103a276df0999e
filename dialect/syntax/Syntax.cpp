#include "dialect/syntax/Syntax.h"

#include "llvm/Support/SaveAndRestore.h"

namespace dspk::compiler {

/// Parentheses in one expression. It keeps the parser off the end of the stack.
static constexpr unsigned kMaxExprDepth = 64;
/// Terms in one expression, once multiplied out; products of sums double them.
static constexpr size_t kMaxExprTerms = 256;
/// The same at any depth. A `ceildiv` holds its divisor twice.
static constexpr size_t kMaxNestedTerms = 4096;

/// MLIR's parser resolves a name only against a stated type. But when the type
/// is wrong its error carries the right one, so ask with a type that no value
/// has.
Value lookUp(OpAsmParser &parser,
             const OpAsmParser::UnresolvedOperand &operand) {
  Type none = parser.getBuilder().getNoneType();
  Type actual;
  SmallVector<Value, 1> values;
  {
    ScopedDiagnosticHandler probe(parser.getContext(), [&](Diagnostic &error) {
      for (const DiagnosticArgument &argument : error.getArguments())
        if (argument.getKind() ==
                DiagnosticArgument::DiagnosticArgumentKind::Type &&
            argument.getAsType() != none)
          actual = argument.getAsType();
    });
    (void)parser.resolveOperand(operand, none, values);
  }
  if (actual && succeeded(parser.resolveOperand(operand, actual, values)))
    return values.back();
  InFlightDiagnostic error = parser.emitError(operand.location)
                             << "'" << operand.name << "' is not defined here";
  if (operand.name.contains('-'))
    error << "; a name may hold '-', so a subtraction needs spaces";
  return {};
}

ParseResult parseValue(OpAsmParser &parser, Value &value) {
  OpAsmParser::UnresolvedOperand operand;
  if (parser.parseOperand(operand))
    return failure();
  value = lookUp(parser, operand);
  return success(value != nullptr);
}

ParseResult parseUntyped(OpAsmParser &parser,
                         OpAsmParser::UnresolvedOperand &operand, Type &type) {
  if (parser.parseOperand(operand))
    return failure();
  Value value = lookUp(parser, operand);
  type = value ? value.getType() : Type();
  return success(value != nullptr);
}

void printUntyped(OpAsmPrinter &printer, Operation *, Value value, Type) {
  printer << value;
}

ExprParser::ExprParser(OpAsmParser &parser, Resolver resolve)
    : parser(parser), resolve(std::move(resolve)) {}

ParseResult ExprParser::parseFactor(IndexExpr &expr) {
  llvm::SaveAndRestore nested(depth, depth + 1);
  if (depth > kMaxExprDepth)
    return parser.emitError(parser.getCurrentLocation())
           << "an index nests deeper than " << kMaxExprDepth << " levels";
  if (succeeded(parser.parseOptionalMinus())) {
    if (parseFactor(expr))
      return failure();
    expr = expr * -1;
    return success();
  }
  if (succeeded(parser.parseOptionalLParen()))
    return failure(parse(expr) || parser.parseRParen());
  if (succeeded(parser.parseOptionalKeyword("lane"))) {
    expr = Atom::lane();
    return success();
  }
  if (StringRef name;
      succeeded(parser.parseOptionalKeyword(&name, {"min", "max"}))) {
    IndexExpr rhs;
    if (parser.parseLParen() || parse(expr) || parser.parseComma() ||
        parse(rhs) || parser.parseRParen())
      return failure();
    expr = name == "min" ? min(expr, rhs) : max(expr, rhs);
    return success();
  }
  int64_t constant = 0;
  if (auto parsed = parser.parseOptionalInteger(constant); parsed.has_value()) {
    expr = constant;
    return *parsed;
  }
  OpAsmParser::UnresolvedOperand operand;
  OptionalParseResult parsed = parser.parseOptionalOperand(operand);
  if (!parsed.has_value())
    return parser.emitError(parser.getCurrentLocation(), "expected an index");
  if (failed(*parsed))
    return failure();
  Value value = resolve ? resolve(operand) : lookUp(parser, operand);
  expr = Atom(value);
  return success(value != nullptr);
}

ParseResult ExprParser::parseProduct(IndexExpr &expr) {
  if (parseFactor(expr))
    return failure();
  for (unsigned factors = 1;; ++factors) {
    StringRef op = "*";
    SMLoc location = parser.getCurrentLocation();
    if (*location.getPointer() == '/')
      return parser.emitError(location, "divide with floordiv or ceildiv");
    if (parser.parseOptionalStar() &&
        parser.parseOptionalKeyword(&op, {"floordiv", "ceildiv", "mod"}))
      return success();
    IndexExpr rhs;
    if (parseFactor(rhs))
      return failure();
    if (op != "*" && rhs.getConstant().value_or(1) <= 0)
      return parser.emitError(location, "the divisor must be positive");
    if (op == "*" &&
        expr.getTerms().size() * rhs.getTerms().size() > kMaxExprTerms)
      return parser.emitError(location, "this product is too long");
    expr = op == "*"          ? expr * rhs
           : op == "floordiv" ? floorDiv(expr, rhs)
           : op == "ceildiv"  ? ceilDiv(expr, rhs)
                              : mod(expr, rhs);
    size_t leaves = 0;
    if (expr.getTerms().size() > kMaxExprTerms || factors > kMaxExprDepth ||
        expr.contains([&](const Atom &) { return ++leaves > kMaxNestedTerms; }))
      return parser.emitError(location, "this product is too long");
    if (std::abs(expr.getOffset()) == IndexExpr::kSaturated ||
        llvm::any_of(expr.getTerms(), [](const IndexExpr::Term &term) {
          return std::abs(term.factor) == IndexExpr::kSaturated;
        }))
      return parser.emitError(location, "this product overflows 64 bits");
  }
}

ParseResult ExprParser::parse(IndexExpr &expr) {
  if (parseProduct(expr))
    return failure();
  while (true) {
    bool add = succeeded(parser.parseOptionalPlus());
    if (!add && parser.parseOptionalMinus())
      return success();
    IndexExpr rhs;
    if (parseProduct(rhs))
      return failure();
    expr = add ? expr + rhs : expr - rhs;
    if (expr.getTerms().size() > kMaxExprTerms)
      return parser.emitError(parser.getCurrentLocation(),
                              "this sum is too long");
  }
}

ParseResult ExprParser::parseIndices(SmallVectorImpl<IndexExpr> &indices) {
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Square, [&] {
    return parse(indices.emplace_back());
  });
}

ParseResult
ExprParser::parseConditions(SmallVectorImpl<IndexExpr> &conditions) {
  auto parseComparison = [&]() -> ParseResult {
    IndexExpr lhs, rhs;
    if (parse(lhs))
      return failure();
    bool less = succeeded(parser.parseOptionalLess());
    bool greater = !less && succeeded(parser.parseOptionalGreater());
    bool equal = succeeded(parser.parseOptionalEqual());
    if (!less && !greater && (!equal || parser.parseOptionalEqual()))
      return parser.emitError(parser.getCurrentLocation(),
                              "expected one of <, <=, ==, >= and >");
    if (parse(rhs))
      return failure();
    if (!greater)
      conditions.push_back(rhs - lhs - (equal ? 0 : 1));
    if (!less)
      conditions.push_back(lhs - rhs - (equal ? 0 : 1));
    return success();
  };
  return parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren,
                                        parseComparison);
}

ParseResult ExprParser::parseWhere(SmallVectorImpl<IndexExpr> &conditions) {
  if (parser.parseOptionalKeyword("where"))
    return success();
  return parseConditions(conditions);
}

static void printFactor(OpAsmPrinter &printer, const IndexExpr &expr) {
  bool simple = expr.getValue() || expr.getConstant();
  printer << (simple ? "" : "(");
  printExpr(printer, expr);
  printer << (simple ? "" : ")");
}

static void printAtom(OpAsmPrinter &printer, const Atom &atom) {
  Atom::Kind kind = atom.getKind();
  if (kind == Atom::Leaf) {
    printer << atom.getValue();
  } else if (kind == Atom::Lane) {
    printer << "lane";
  } else if (kind == Atom::Min || kind == Atom::Max) {
    printer << (kind == Atom::Min ? "min(" : "max(");
    printExpr(printer, atom.getLhs());
    printer << ", ";
    printExpr(printer, atom.getRhs());
    printer << ")";
  } else {
    printFactor(printer, atom.getLhs());
    printer << (kind == Atom::Mul        ? " * "
                : kind == Atom::FloorDiv ? " floordiv "
                                         : " mod ");
    printFactor(printer, atom.getRhs());
  }
}

void printExpr(OpAsmPrinter &printer, const IndexExpr &expr) {
  bool first = true;
  auto printSign = [&](int64_t number) {
    if (!first)
      printer << (number < 0 ? " - " : " + ");
    else if (number < 0)
      printer << "-";
    first = false;
  };
  for (const auto &[atom, factor] : expr.getTerms()) {
    bool divides =
        atom.getKind() == Atom::FloorDiv || atom.getKind() == Atom::Mod;
    bool enclose = divides && (std::abs(factor) != 1 || (first && factor < 0));
    printSign(factor);
    if (std::abs(factor) != 1)
      printer << std::abs(factor) << " * ";
    printer << (enclose ? "(" : "");
    printAtom(printer, atom);
    printer << (enclose ? ")" : "");
  }
  if (first || expr.getOffset() != 0) {
    printSign(expr.getOffset());
    printer << std::abs(expr.getOffset());
  }
}

void printIndices(OpAsmPrinter &printer, ArrayRef<IndexExpr> indices) {
  printer << "[";
  llvm::interleaveComma(indices, printer,
                        [&](const IndexExpr &e) { printExpr(printer, e); });
  printer << "]";
}

void printConditions(OpAsmPrinter &printer, ArrayRef<IndexExpr> conditions) {
  printer << "(";
  llvm::interleaveComma(conditions, printer, [&](const IndexExpr &condition) {
    // Each term goes to the side where it is positive.
    bool strict = condition.getOffset() < 0;
    IndexExpr lhs = strict ? -condition.getOffset() - 1 : 0;
    for (const auto &[atom, factor] : condition.getTerms())
      if (factor < 0)
        lhs += IndexExpr(atom) * -factor;
    printExpr(printer, lhs);
    printer << (strict ? " < " : " <= ");
    printExpr(printer, condition + lhs + (strict ? 1 : 0));
  });
  printer << ")";
}

void printWhere(OpAsmPrinter &printer, ArrayRef<IndexExpr> conditions) {
  if (conditions.empty())
    return;
  printer << " where ";
  printConditions(printer, conditions);
}

ParseResult parseScalarType(OpAsmParser &parser, Type &type, bool *complex) {
  MLIRContext *context = parser.getContext();
  StringRef name;
  if (parser.parseOptionalKeyword(&name))
    return parser.parseType(type);
  type = RealType::get(context);
  if (complex && name == "complex") {
    *complex = true;
    if (parser.parseOptionalLess())
      return success();
    return failure(parseScalarType(parser, type) || parser.parseGreater());
  }
  unsigned bits = 0;
  bool sized = !name.drop_front().getAsInteger(10, bits) &&
               llvm::is_contained({1U, 8U, 16U, 32U, 64U}, bits);
  if (name == "f32")
    type = Float32Type::get(context);
  else if (name == "f64")
    type = Float64Type::get(context);
  else if (name == "index")
    type = IndexType::get(context);
  else if (sized && name[0] == 'i')
    type = IntegerType::get(context, bits);
  else if (sized && name[0] == 'u')
    type = IntegerType::get(context, bits, IntegerType::Unsigned);
  else if (name != "real")
    type = GenericType::get(context, name);
  return success();
}

std::string getScalarTypeName(Type type, bool complex) {
  if (complex)
    return isa<RealType>(type) ? "complex"
                               : "complex<" + getScalarTypeName(type) + ">";
  if (isa<RealType>(type))
    return "real";
  if (auto generic = dyn_cast<GenericType>(type))
    return generic.getTypeName().str();
  if (type.isInteger(BitsType::kWidth))
    return "!dspk.bits";
  if (type.isUnsignedInteger())
    return "u" + std::to_string(type.getIntOrFloatBitWidth());
  return llvm::formatv("{0}", type);
}

ParseResult parseBody(OpAsmParser &parser, OperationState &state,
                      ArrayRef<OpAsmParser::Argument> arguments) {
  Region &region = *state.addRegion();
  if (parser.parseRegion(region, arguments))
    return failure();
  ParallelOp::ensureTerminator(region, parser.getBuilder(), state.location);
  return success();
}

void printBody(OpAsmPrinter &printer, Region &region) {
  printer << " ";
  printer.printRegion(region, /*printEntryBlockArgs=*/false,
                      region.front().getTerminator()->getNumOperands() > 0);
}

void nameArguments(Region &region, OpAsmSetValueNameFn setName) {
  for (BlockArgument argument : region.getArguments())
    if (StringRef name = getName(argument); !name.empty())
      setName(argument, name);
}

} // namespace dspk::compiler
