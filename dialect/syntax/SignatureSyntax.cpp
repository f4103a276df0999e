// The syntax of kernels and functions.

#include "dialect/syntax/Syntax.h"

namespace dspk::compiler {

namespace {
/// A shape may name a size before, or without, its declaration. So shapes are
/// parsed over stand-ins, and encoded once all the arguments are known.
class SignatureParser {
public:
  SignatureParser(OpAsmParser &parser, OperationState &state)
      : parser(parser), state(state), builder(parser.getBuilder()) {}

  ParseResult parseParameters();
  ParseResult parseBody() {
    return compiler::parseBody(parser, state, arguments);
  }

private:
  struct Parameter {
    Formulas shape;
    Attribute preset;
  };

  ParseResult parseParameter();
  ParseResult parseArray(Access access, Type &type, Formulas &shape);
  ParseResult parseDefault(Type type, Attribute &preset);
  Value getStandIn(const OpAsmParser::UnresolvedOperand &name);

  OpAsmParser &parser;
  OperationState &state;
  Builder &builder;
  SmallVector<OpAsmParser::Argument> arguments;
  std::vector<Parameter> parameters;
  Block standIns;
  SmallVector<OpAsmParser::UnresolvedOperand> standInNames;
};
} // namespace

Value SignatureParser::getStandIn(const OpAsmParser::UnresolvedOperand &name) {
  for (auto [known, value] : llvm::zip(standInNames, standIns.getArguments()))
    if (known.name == name.name)
      return value;
  standInNames.push_back(name);
  return standIns.addArgument(builder.getIndexType(), state.location);
}

ParseResult SignatureParser::parseArray(Access access, Type &type,
                                        Formulas &shape) {
  ExprParser exprs(parser, [&](const OpAsmParser::UnresolvedOperand &name) {
    if (!name.name.contains('-'))
      return getStandIn(name);
    parser.emitError(name.location)
        << "'" << name.name
        << "' reads as one name; a subtraction needs spaces";
    return Value();
  });
  Type element;
  bool complex = false;
  int unitAxis = -1;
  unsigned alignment = 0;
  if (parseScalarType(parser, element, &complex) ||
      exprs.parseIndices(shape.indices) ||
      (succeeded(parser.parseOptionalKeyword("unit")) &&
       parser.parseInteger(unitAxis)) ||
      (succeeded(parser.parseOptionalKeyword("align")) &&
       parser.parseInteger(alignment)))
    return failure();
  type = ArrayType::get(parser.getContext(), element, complex,
                        shape.indices.size(), access, unitAxis, alignment);
  return success();
}

ParseResult SignatureParser::parseDefault(Type type, Attribute &preset) {
  if (parser.parseOptionalEqual())
    return success();
  if (isa<FloatType>(type)) {
    double value = 0;
    if (parser.parseFloat(value))
      return failure();
    preset = builder.getF64FloatAttr(value);
    return success();
  }
  int64_t value = 0;
  if (parser.parseInteger(value))
    return failure();
  preset = builder.getI64IntegerAttr(value);
  return success();
}

ParseResult SignatureParser::parseParameter() {
  OpAsmParser::Argument &argument = arguments.emplace_back();
  Parameter &parameter = parameters.emplace_back();
  if (parser.parseArgument(argument) || parser.parseColon())
    return failure();
  if (StringAttr tunable; succeeded(parser.parseOptionalSymbolName(tunable))) {
    argument.type = builder.getIndexType();
    parameter.preset = FlatSymbolRefAttr::get(tunable);
    return success();
  }
  if (StringRef keyword;
      succeeded(parser.parseOptionalKeyword(&keyword, {"in", "out", "inout"})))
    return parseArray(symbolizeAccess(keyword).value_or(Access::In),
                      argument.type, parameter.shape);
  SMLoc location = parser.getCurrentLocation();
  if (parseScalarType(parser, argument.type))
    return failure();
  if (succeeded(parser.parseOptionalLSquare()))
    return parser.emitError(location, "an array must be in, out or inout");
  return parseDefault(argument.type, parameter.preset);
}

ParseResult SignatureParser::parseParameters() {
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren,
                                     [&] { return parseParameter(); }))
    return failure();
  SmallVector<StringRef> sizes;
  for (const OpAsmParser::UnresolvedOperand &name : standInNames) {
    auto *declared = llvm::find_if(arguments, [&](const auto &argument) {
      return argument.ssaName.name == name.name;
    });
    if (declared == arguments.end()) {
      arguments.push_back({name, builder.getIndexType()});
      sizes.push_back(name.name.drop_front());
    } else if (!declared->type.isIndex()) {
      return parser.emitError(name.location)
             << "'" << name.name << "' stands in a shape, so must be an index";
    }
  }
  SmallVector<Value> values;
  for (const OpAsmParser::Argument &argument : arguments)
    values.push_back(getStandIn(argument.ssaName));
  SmallVector<Attribute> declarations;
  for (auto [argument, parameter] : llvm::zip(arguments, parameters))
    declarations.push_back(ParameterAttr::get(
        parser.getContext(), argument.ssaName.name.drop_front(),
        encodeFormulas(parser.getContext(), parameter.shape, values),
        parameter.preset));
  state.addAttribute("parameters", builder.getArrayAttr(declarations));
  state.addAttribute("sizes", builder.getStrArrayAttr(sizes));
  return success();
}

static void printParameter(OpAsmPrinter &printer, BlockArgument argument) {
  Attribute preset = getParameter(argument).getPreset();
  printer << argument << ": ";
  if (isa_and_present<FlatSymbolRefAttr>(preset)) {
    printer << preset;
  } else if (auto array = dyn_cast<ArrayType>(argument.getType())) {
    printer << stringifyAccess(array.getAccess()) << " "
            << getScalarTypeName(array.getElement(), array.getComplex());
    printIndices(printer, getShape(argument));
    if (array.getUnitAxis() >= 0)
      printer << " unit " << array.getUnitAxis();
    if (array.getAlignment())
      printer << " align " << array.getAlignment();
  } else {
    printer << getScalarTypeName(argument.getType());
    if (preset) {
      printer << " = ";
      printer.printAttributeWithoutType(preset);
    }
  }
}

static void printParameters(OpAsmPrinter &printer, Block *body, size_t count) {
  printer << "(";
  llvm::interleaveComma(body->getArguments().take_front(count), printer,
                        [&](BlockArgument a) { printParameter(printer, a); });
  printer << ")";
}

/// name `:` type `|` type ...
static ParseResult parseChoice(OpAsmParser &parser,
                               SmallVectorImpl<Attribute> &choices) {
  StringRef name;
  SmallVector<Type> types;
  if (parser.parseKeyword(&name) || parser.parseColon())
    return failure();
  do {
    if (parseScalarType(parser, types.emplace_back()))
      return failure();
  } while (succeeded(parser.parseOptionalVerticalBar()));
  choices.push_back(ChoiceAttr::get(
      parser.getContext(), name, parser.getBuilder().getTypeArrayAttr(types)));
  return success();
}

/// name `(` %array `:` axis, %size `=` value, ... `)`
static ParseResult parseCase(OpAsmParser &parser,
                             SmallVectorImpl<Attribute> &cases) {
  StringRef name;
  NamedAttrList values;
  auto parseEntry = [&]() -> ParseResult {
    OpAsmParser::UnresolvedOperand operand;
    int64_t value = 0;
    if (parser.parseOperand(operand) ||
        (parser.parseOptionalEqual() && parser.parseColon()) ||
        parser.parseInteger(value))
      return failure();
    if (values.set(operand.name.drop_front(),
                   parser.getBuilder().getI64IntegerAttr(value)))
      return parser.emitError(operand.location, "named twice");
    return success();
  };
  if (parser.parseKeyword(&name) ||
      parser.parseCommaSeparatedList(AsmParser::Delimiter::Paren, parseEntry))
    return failure();
  cases.push_back(FastAttr::get(parser.getContext(), name,
                                values.getDictionary(parser.getContext())));
  return success();
}

ParseResult KernelOp::parse(OpAsmParser &parser, OperationState &state) {
  SignatureParser signature(parser, state);
  SmallVector<Attribute> choices, cases;
  StringAttr name;
  if (parser.parseSymbolName(name, "sym_name", state.attributes) ||
      parser.parseCommaSeparatedList(
          AsmParser::Delimiter::OptionalLessGreater,
          [&] { return parseChoice(parser, choices); }) ||
      signature.parseParameters())
    return failure();
  if (succeeded(parser.parseOptionalKeyword("plain")))
    state.addAttribute("plain", parser.getBuilder().getUnitAttr());
  while (succeeded(parser.parseOptionalKeyword("fast")))
    if (parseCase(parser, cases))
      return failure();
  state.addAttribute("choices", parser.getBuilder().getArrayAttr(choices));
  state.addAttribute("cases", parser.getBuilder().getArrayAttr(cases));
  return signature.parseBody();
}

void KernelOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printer.printSymbolName(getSymName());
  if (!getChoices().empty()) {
    printer << "<";
    llvm::interleaveComma(
        getChoices().getAsRange<ChoiceAttr>(), printer, [&](ChoiceAttr choice) {
          printer << choice.getTypeName() << ": ";
          llvm::interleave(
              choice.getTypes().getAsValueRange<TypeAttr>(), printer,
              [&](Type type) { printer << getScalarTypeName(type); }, " | ");
        });
    printer << ">";
  }
  printParameters(printer, getBody(), getParameters().size());
  if (getPlain())
    printer << " plain";
  for (FastAttr fast : getCases().getAsRange<FastAttr>()) {
    printer << " fast " << fast.getCaseName() << "(";
    llvm::ListSeparator comma;
    for (BlockArgument argument : getBody()->getArguments())
      if (auto value =
              fast.getValues().getAs<IntegerAttr>(compiler::getName(argument)))
        printer << StringRef(comma) << argument
                << (isa<ArrayType>(argument.getType()) ? ": " : " = ")
                << value.getInt();
    printer << ")";
  }
  printBody(printer, getRegion());
}

ParseResult FuncOp::parse(OpAsmParser &parser, OperationState &state) {
  SignatureParser signature(parser, state);
  SmallVector<Type> results;
  StringAttr name;
  if (parser.parseSymbolName(name, "sym_name", state.attributes) ||
      signature.parseParameters())
    return failure();
  if (succeeded(parser.parseOptionalArrow()) &&
      parser.parseCommaSeparatedList(
          [&] { return parseScalarType(parser, results.emplace_back()); }))
    return failure();
  if (signature.parseBody())
    return failure();
  Operation &last = state.regions.front()->back().back();
  if (!llvm::equal(last.getOperandTypes(), results))
    return last.emitError("yields other types than its function returns");
  return success();
}

void FuncOp::print(OpAsmPrinter &printer) {
  printer << " ";
  printer.printSymbolName(getSymName());
  printParameters(printer, getBody(), getParameters().size());
  TypeRange results = getBody()->getTerminator()->getOperandTypes();
  printer << (results.empty() ? "" : " -> ");
  llvm::interleaveComma(results, printer,
                        [&](Type type) { printer << getScalarTypeName(type); });
  printBody(printer, getRegion());
}

void KernelOp::getAsmBlockArgumentNames(Region &region,
                                        OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

void FuncOp::getAsmBlockArgumentNames(Region &region,
                                      OpAsmSetValueNameFn setName) {
  nameArguments(region, setName);
}

} // namespace dspk::compiler
