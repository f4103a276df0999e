// The syntax of the ops inside a body.

#include "dialect/syntax/Syntax.h"

namespace dspk::compiler {

void parseLevel(OpAsmParser &parser, OperationState &state) {
  (void)parseOptionalEnum<LevelAttr>(
      parser, state, "level", {"blocks", "lanes", "registers", "vector"});
}

ParseResult parseAxes(OpAsmParser &parser, OperationState &state,
                      Arguments &arguments, Formulas &formulas) {
  SmallVector<StringRef> names;
  auto parseAxis = [&]() -> ParseResult {
    OpAsmParser::Argument &index = arguments.emplace_back();
    index.type = parser.getBuilder().getIndexType();
    if (parser.parseArgument(index) || parser.parseLess())
      return failure();
    names.push_back(index.ssaName.name.drop_front());
    return ExprParser(parser).parse(formulas.indices.emplace_back());
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseAxis))
    return failure();
  state.addAttribute("names", parser.getBuilder().getStrArrayAttr(names));
  return success();
}

void printAxes(OpAsmPrinter &printer, Operation *op) {
  printer << " (";
  Formulas formulas = getFormulasAsWritten(op);
  llvm::interleaveComma(
      llvm::enumerate(formulas.indices), printer, [&](auto axis) {
        printer << op->getRegion(0).getArgument(axis.index()) << " < ";
        printExpr(printer, axis.value());
      });
  printer << ")";
}

ParseResult parseBodyWhere(OpAsmParser &parser, OperationState &state,
                           ArrayRef<OpAsmParser::Argument> axes,
                           function_ref<ParseResult()> parseClauses) {
  // The axes exist only once the body is parsed, so others stand in for them.
  Block standIns;
  for (const OpAsmParser::Argument &axis : axes)
    standIns.addArgument(axis.type, state.location);
  ExprParser exprs(
      parser, [&](const OpAsmParser::UnresolvedOperand &name) -> Value {
        for (auto [axis, standIn] : llvm::zip(axes, standIns.getArguments()))
          if (axis.ssaName.name == name.name)
            return standIn;
        return lookUp(parser, name);
      });
  SmallVector<IndexExpr> conditions;
  if (exprs.parseWhere(conditions) || (parseClauses && parseClauses()) ||
      parseBody(parser, state, axes))
    return failure();
  if (conditions.empty())
    return success();
  Block *body = &state.regions.back()->front();
  OpBuilder builder(parser.getContext());
  builder.setInsertionPointToStart(body);
  WhereOp::create(builder, state.location, conditions);
  for (auto [standIn, axis] :
       llvm::zip(standIns.getArguments(), body->getArguments()))
    standIn.replaceAllUsesWith(axis);
  return success();
}

ParseResult WhereOp::parse(OpAsmParser &parser, OperationState &state) {
  return RequireOp::parse(parser, state);
}

void WhereOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printConditions(printer, getFormulasAsWritten(*this).conditions);
}

/// The result's type: `scalar`, unless a vector type follows.
static ParseResult parseResultType(OpAsmParser &parser, Type &scalar) {
  return parser.parseOptionalColon() ? success() : parser.parseType(scalar);
}

static void printResultType(OpAsmPrinter &printer, Type type) {
  if (isa<VectorType>(type))
    printer << " : " << type;
}

ParseResult ParallelOp::parse(OpAsmParser &parser, OperationState &state) {
  Arguments arguments;
  Formulas formulas;
  parseLevel(parser, state);
  if (parseAxes(parser, state, arguments, formulas))
    return failure();
  addFormulas(state, formulas);
  return parseBodyWhere(parser, state, arguments);
}

void ParallelOp::print(OpAsmPrinter &printer) {
  if (std::optional<Level> level = getLevel())
    printer << " " << stringifyLevel(*level);
  printAxes(printer, *this);
  printBody(printer, getRegion());
}

ParseResult LoopOp::parse(OpAsmParser &parser, OperationState &state) {
  Builder &builder = parser.getBuilder();
  Arguments arguments;
  Formulas formulas;
  auto parseCarried = [&]() -> ParseResult {
    OpAsmParser::Argument &carried = arguments.emplace_back();
    Value initial;
    if (parser.parseArgument(carried) || parser.parseEqual() ||
        parseValue(parser, initial))
      return failure();
    carried.type = initial.getType();
    state.addOperands(initial);
    state.addTypes(initial.getType());
    return success();
  };
  if (parseAxes(parser, state, arguments, formulas))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("carry")) &&
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseCarried))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("while"))) {
    SmallVector<int64_t> flags;
    auto parseFlag = [&]() -> ParseResult {
      OpAsmParser::UnresolvedOperand flag;
      if (parser.parseOperand(flag))
        return failure();
      auto carried = ArrayRef(arguments).take_back(state.types.size());
      const auto *found = llvm::find_if(carried, [&](const auto &argument) {
        return argument.ssaName.name == flag.name;
      });
      if (found == carried.end())
        return parser.emitError(flag.location, "expected a carried value");
      flags.push_back(found - carried.begin());
      return success();
    };
    if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseFlag))
      return failure();
    state.addAttribute("flags", builder.getDenseI64ArrayAttr(flags));
  }
  if (succeeded(parser.parseOptionalKeyword("unrolled")))
    state.addAttribute("unrolled", builder.getUnitAttr());
  if (succeeded(parser.parseOptionalKeyword("fold")) &&
      parseFold(parser, state))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("unroll"))) {
    int64_t unroll = 0;
    if (parser.parseInteger(unroll))
      return failure();
    state.addAttribute("unroll", builder.getI64IntegerAttr(unroll));
  }
  if (succeeded(parser.parseOptionalKeyword("roll")))
    state.addAttribute("roll", builder.getUnitAttr());
  addFormulas(state, formulas);
  return parseBody(parser, state, arguments);
}

void LoopOp::print(OpAsmPrinter &printer) {
  printAxes(printer, *this);
  if (!getCarried().empty()) {
    printer << " carry (";
    llvm::interleaveComma(
        llvm::zip(getCarried(), getInitial()), printer, [&](auto pair) {
          printer << std::get<0>(pair) << " = " << std::get<1>(pair);
        });
    printer << ")";
  }
  if (std::optional<ArrayRef<int64_t>> flags = getFlags()) {
    printer << " while (";
    llvm::interleaveComma(*flags, printer,
                          [&](int64_t flag) { printer << getCarried()[flag]; });
    printer << ")";
  }
  if (getUnrolled())
    printer << " unrolled";
  if (std::optional<StringRef> fold = getFold())
    printer << " fold " << *fold;
  if (getUnroll() != 1)
    printer << " unroll " << getUnroll();
  if (getRoll())
    printer << " roll";
  printBody(printer, getRegion());
}

void ParallelOp::getAsmBlockArgumentNames(Region &region,
                                          OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

void ReduceOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

void LoopOp::getAsmBlockArgumentNames(Region &region,
                                      OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

ParseResult YieldOp::parse(OpAsmParser &parser, OperationState &state) {
  // A yield ends its body, so only a brace can follow an empty one.
  if (*parser.getCurrentLocation().getPointer() == '}')
    return success();
  if (parser.parseCommaSeparatedList(
          [&] { return parseValue(parser, state.operands.emplace_back()); }))
    return failure();
  // Upstream's yields state their types, and so may this one.
  SmallVector<Type> types;
  if (parser.parseOptionalColonTypeList(types))
    return failure();
  if (!types.empty() &&
      !llvm::equal(types, ValueRange(state.operands).getTypes()))
    return parser.emitError(parser.getNameLoc(), "states the wrong types");
  return success();
}

void YieldOp::print(OpAsmPrinter &printer) { printer << " " << getValues(); }

/// Checks that `value` can be subscripted, before its type is relied on.
static ParseResult expectArray(OpAsmParser &parser, SMLoc location,
                               Value value) {
  if (isa<ArrayType>(value.getType()))
    return success();
  return parser.emitError(location, "expected an array, but this is ")
         << getScalarTypeName(value.getType());
}

ParseResult LoadOp::parse(OpAsmParser &parser, OperationState &state) {
  ExprParser exprs(parser);
  Formulas formulas;
  Value array;
  SMLoc location = parser.getCurrentLocation();
  if (parseValue(parser, array) || expectArray(parser, location, array) ||
      exprs.parseIndices(formulas.indices))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("edge")) &&
      parseOptionalEnum<EdgeAttr>(parser, state, "edge", {"zero", "clamp"}))
    return parser.emitError(parser.getCurrentLocation(),
                            "expected zero or clamp");
  Type type = getArrayType(array).getElement();
  if (exprs.parseWhere(formulas.conditions) || parseResultType(parser, type))
    return failure();
  state.addOperands(array);
  addFormulas(state, formulas);
  state.types.assign(getArrayType(array).getParts(), type);
  return success();
}

void LoadOp::print(OpAsmPrinter &printer) {
  Formulas formulas = getFormulasAsWritten(*this);
  printer << " " << getArray();
  printIndices(printer, formulas.indices);
  if (std::optional<Edge> edge = getEdge())
    printer << " edge " << stringifyEdge(*edge);
  printWhere(printer, formulas.conditions);
  if (Type type = getType(0); type != getArrayType(getArray()).getElement())
    printer << " : " << type;
}

ParseResult StoreOp::parse(OpAsmParser &parser, OperationState &state) {
  ExprParser exprs(parser);
  Formulas formulas;
  SmallVector<Value> values;
  SMLoc location;
  auto parseOne = [&] {
    location = parser.getCurrentLocation();
    return parseValue(parser, values.emplace_back());
  };
  if (parser.parseCommaSeparatedList(parseOne) ||
      expectArray(parser, location, values.back()) ||
      exprs.parseIndices(formulas.indices))
    return failure();
  if (succeeded(parser.parseOptionalKeyword("edge"))) {
    if (parser.parseKeyword("drop"))
      return failure();
    state.addAttribute("drops", parser.getBuilder().getUnitAttr());
  }
  if (exprs.parseWhere(formulas.conditions))
    return failure();
  Value array = values.pop_back_val();
  OpBuilder builder(parser.getContext());
  build(builder, state, values, array, formulas);
  return success();
}

void StoreOp::print(OpAsmPrinter &printer) {
  Formulas formulas = getFormulasAsWritten(*this);
  printer << " " << getValues() << ", " << getArray();
  printIndices(printer, formulas.indices);
  printer << (getDrops() ? " edge drop" : "");
  printWhere(printer, formulas.conditions);
}

ParseResult AccumulateOp::parse(OpAsmParser &parser, OperationState &state) {
  return failure(parseFold(parser, state) || StoreOp::parse(parser, state));
}

void AccumulateOp::print(OpAsmPrinter &printer) {
  Formulas formulas = getFormulasAsWritten(*this);
  printer << " " << getFold() << " " << getValue() << ", " << getArray();
  printIndices(printer, formulas.indices);
  printer << (getDrops() ? " edge drop" : "");
  printWhere(printer, formulas.conditions);
}

ParseResult IndexOp::parse(OpAsmParser &parser, OperationState &state) {
  IndexExpr expr;
  Type type = parser.getBuilder().getIndexType();
  if (ExprParser(parser).parse(expr) || parseResultType(parser, type))
    return failure();
  addFormulas(state, {{expr}, {}});
  state.addTypes(type);
  return success();
}

void IndexOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printExpr(printer, getFormulasAsWritten(*this).indices.front());
  printResultType(printer, getType());
}

ParseResult TestOp::parse(OpAsmParser &parser, OperationState &state) {
  Formulas formulas;
  Type type = parser.getBuilder().getI1Type();
  if (ExprParser(parser).parseConditions(formulas.conditions) ||
      parseResultType(parser, type))
    return failure();
  addFormulas(state, formulas);
  state.addTypes(type);
  return success();
}

void TestOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printConditions(printer, getFormulasAsWritten(*this).conditions);
  printResultType(printer, getType());
}

ParseResult RequireOp::parse(OpAsmParser &parser, OperationState &state) {
  Formulas formulas;
  if (ExprParser(parser).parseConditions(formulas.conditions))
    return failure();
  addFormulas(state, formulas);
  return success();
}

void RequireOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printConditions(printer, getFormulasAsWritten(*this).conditions);
}

ParseResult GridOp::parse(OpAsmParser &parser, OperationState &state) {
  SmallVector<IndexExpr> counts;
  int64_t threads = 0;
  if (ExprParser(parser).parseIndices(counts) ||
      parser.parseKeyword("threads") || parser.parseInteger(threads))
    return failure();
  OpBuilder builder(parser.getContext());
  build(builder, state, counts, threads);
  return success();
}

void GridOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printIndices(printer, getFormulasAsWritten(*this).indices);
  printer << " threads " << getThreads();
}

ParseResult ScratchOp::parse(OpAsmParser &parser, OperationState &state) {
  Formulas formulas;
  Type element;
  bool complex = false;
  if (parseScalarType(parser, element, &complex) ||
      ExprParser(parser).parseIndices(formulas.indices) ||
      parser.parseOptionalAttrDict(state.attributes))
    return failure();
  addFormulas(state, formulas);
  int rank = static_cast<int>(formulas.indices.size());
  state.addTypes(ArrayType::get(parser.getContext(), element, complex, rank,
                                Access::Scratch, rank - 1, 0));
  return success();
}

void ScratchOp::print(OpAsmPrinter &printer) {
  printer << " "
          << getScalarTypeName(getType().getElement(), getType().getComplex());
  printIndices(printer, getFormulasAsWritten(*this).indices);
  SmallVector<StringRef> elided = {"formulas"};
  if (getLaneAxes() == 0)
    elided.push_back("laneAxes");
  printer.printOptionalAttrDict((*this)->getAttrs(), elided);
}

// Every argument is held as a formula; one that is no index is a lone value.
ParseResult CallOp::parse(OpAsmParser &parser, OperationState &state) {
  Formulas formulas;
  StringAttr callee;
  if (parser.parseSymbolName(callee) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, [&] {
        return ExprParser(parser).parse(formulas.indices.emplace_back());
      }))
    return failure();
  state.addAttribute("callee", FlatSymbolRefAttr::get(callee));
  addFormulas(state, formulas);
  if (parser.parseOptionalArrow())
    return success();
  return parser.parseCommaSeparatedList(
      [&] { return parseScalarType(parser, state.types.emplace_back()); });
}

void CallOp::print(OpAsmPrinter &printer) {
  printer << " " << getCalleeAttr() << "(";
  llvm::interleaveComma(getFormulasAsWritten(*this).indices, printer,
                        [&](const IndexExpr &e) { printExpr(printer, e); });
  printer << (getNumResults() ? ") -> " : ")");
  llvm::interleaveComma(getResultTypes(), printer,
                        [&](Type type) { printer << getScalarTypeName(type); });
}

} // namespace dspk::compiler
