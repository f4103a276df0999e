// MLIR's own parser cannot be resumed in the middle of a body. So each op's
// `parse` is given this one instead, which reads from our cursor and scope.

#include "dialect/syntax/UpstreamParser.h"

#include "dialect/syntax/Parser.h"

#include "mlir/AsmParser/AsmParser.h"

namespace dspk::compiler {

/// Skips a name, a literal or a group, and any `<...>` after it.
static void skipItem(Cursor &cursor) {
  cursor.accept("-");
  cursor.skip();
  for (int64_t depth = cursor.accept("<"); depth > 0 && !cursor.atEnd();) {
    if (cursor.acceptPrefix(">"))
      --depth;
    else if (cursor.acceptPrefix("<"))
      ++depth;
    else
      cursor.take();
  }
}

static void skipType(Cursor &cursor) {
  bool isFunction = cursor.peek() == "(";
  skipItem(cursor);
  if (isFunction && cursor.accept("->"))
    skipItem(cursor);
}

/// Has MLIR parse the text from `start` to `end` alone, and reports its error
/// at `start`.
template <typename T>
static T parseSlice(const Cursor &start, const Cursor &end,
                    MLIRContext *context, function_ref<T(StringRef)> parse) {
  StringRef text = start.upTo(end).getRest();
  if (nestsTooDeeply(text))
    start.fail("brackets nest deeper than " + Twine(kMaxNesting) + " levels");
  std::string reason;
  ScopedDiagnosticHandler listen(context, [&](Diagnostic &error) {
    reason = reason.empty() ? error.str() : reason;
  });
  T result = parse(text);
  if (!result)
    start.fail(reason.empty() ? "expected a type or an attribute" : reason);
  return result;
}

Type parseUpstreamType(Cursor &cursor, MLIRContext *context) {
  Cursor start = cursor;
  skipType(cursor);
  return parseSlice<Type>(start, cursor, context, [&](StringRef text) {
    return mlir::parseType(text, context);
  });
}

Attribute parseUpstreamAttribute(Cursor &cursor, MLIRContext *context,
                                 Type type) {
  Cursor start = cursor;
  bool mayHaveType =
      !isOpening(cursor.peek()) && !cursor.peek().starts_with("\"");
  skipItem(cursor);
  if (!type && mayHaveType && cursor.accept(":"))
    skipType(cursor);
  return parseSlice<Attribute>(start, cursor, context, [&](StringRef text) {
    return mlir::parseAttribute(text, context, type);
  });
}

Operation *createUpstreamOp(OperationState &state, OpBuilder &builder) {
  auto fail = [&] { return emitError(state.location); };
  if (failed(state.name.verifyInherentAttrs(state.attributes, fail)))
    throw SyntaxError{state.location, ""};
  return builder.create(state);
}

class UpstreamParser final : public OpAsmParser {
public:
  UpstreamParser(Parser &parser, const Cursor &start)
      : parser(parser), cursor(parser.cursor), start(start) {}

  Operation *parse();

  SMLoc getNameLoc() const override {
    return SMLoc::getFromPointer(start.place());
  }
  SMLoc getCurrentLocation() override {
    return SMLoc::getFromPointer(cursor.place());
  }
  Location getEncodedSourceLoc(SMLoc place) override {
    return cursor.getFile().locate(place.getPointer());
  }
  InFlightDiagnostic emitError(SMLoc place, const Twine &message = {}) override;
  Builder &getBuilder() const override { return parser.builder; }

#define DSPK_TOKEN(Name, text)                                                 \
  ParseResult parse##Name() override {                                         \
    return attempt([&] {                                                       \
      if (!cursor.acceptPrefix(text))                                          \
        cursor.failExpecting("'" text "'");                                    \
    });                                                                        \
  }                                                                            \
  ParseResult parseOptional##Name() override {                                 \
    return cursor.peek() == text ? parse##Name() : failure();                  \
  }
  DSPK_TOKEN(Arrow, "->")
  DSPK_TOKEN(Colon, ":")
  DSPK_TOKEN(Comma, ",")
  DSPK_TOKEN(Ellipsis, "...")
  DSPK_TOKEN(Equal, "=")
  DSPK_TOKEN(Greater, ">")
  DSPK_TOKEN(LBrace, "{")
  DSPK_TOKEN(Less, "<")
  DSPK_TOKEN(LParen, "(")
  DSPK_TOKEN(LSquare, "[")
  DSPK_TOKEN(Minus, "-")
  DSPK_TOKEN(Plus, "+")
  DSPK_TOKEN(Question, "?")
  DSPK_TOKEN(RBrace, "}")
  DSPK_TOKEN(RParen, ")")
  DSPK_TOKEN(RSquare, "]")
  DSPK_TOKEN(Slash, "/")
  DSPK_TOKEN(Star, "*")
  DSPK_TOKEN(VerticalBar, "|")
#undef DSPK_TOKEN

  ParseResult parseCommaSeparatedList(Delimiter delimiter,
                                      function_ref<ParseResult()> parseItem,
                                      StringRef = {}) override;

  ParseResult parseKeyword(StringRef keyword, const Twine &) override {
    return attempt([&] { cursor.expect(keyword); });
  }
  ParseResult parseOptionalKeyword(StringRef keyword) override {
    return cursor.peek() == keyword ? parseKeyword(keyword, "") : failure();
  }
  ParseResult parseOptionalKeyword(StringRef *keyword) override {
    if (!isWord(cursor.peek()))
      return failure();
    return attempt([&] { *keyword = cursor.take(); });
  }
  ParseResult parseOptionalKeyword(StringRef *keyword,
                                   ArrayRef<StringRef> allowed) override {
    return llvm::is_contained(allowed, cursor.peek())
               ? parseOptionalKeyword(keyword)
               : failure();
  }
  ParseResult parseKeywordOrCompletion(StringRef *keyword) override {
    return attempt([&] { *keyword = cursor.expectWord("a keyword"); });
  }
  ParseResult parseOptionalString(std::string *string) override {
    if (!cursor.peek().starts_with("\""))
      return failure();
    return attempt(
        [&] { *string = compiler::parseString(cursor, getContext()).str(); });
  }
  ParseResult parseOptionalKeywordOrString(std::string *string) override {
    if (!isWord(cursor.peek()))
      return parseOptionalString(string);
    return attempt([&] { *string = cursor.take().str(); });
  }
  OptionalParseResult parseOptionalInteger(APInt &result) override {
    if (!isNumber(cursor.peek()) && cursor.peek() != "-")
      return std::nullopt;
    return attempt([&] { result = APInt(64, cursor.expectInteger(), true); });
  }

  ParseResult parseAttribute(Attribute &result, Type type = {}) override {
    return attempt(
        [&] { result = parseUpstreamAttribute(cursor, getContext(), type); });
  }
  OptionalParseResult parseOptionalAttribute(StringAttr &result,
                                             Type) override {
    if (!cursor.peek().starts_with("\""))
      return std::nullopt;
    return attempt(
        [&] { result = compiler::parseString(cursor, getContext()); });
  }
  ParseResult parseCustomAttributeWithFallback(
      Attribute &result, Type type,
      function_ref<ParseResult(Attribute &, Type)> parseOwn) override {
    return isName(cursor.peek(), '#') ? parseAttribute(result, type)
                                      : parseOwn(result, type);
  }
  ParseResult parseOptionalAttrDict(NamedAttrList &result) override {
    Attribute dictionary;
    if (cursor.peek() == "{" && parseAttribute(dictionary))
      return failure();
    if (dictionary)
      result.append(cast<DictionaryAttr>(dictionary));
    return success();
  }
  ParseResult parseOptionalAttrDictWithKeyword(NamedAttrList &result) override {
    return parseOptionalKeyword("attributes") ? success()
                                              : parseOptionalAttrDict(result);
  }

  ParseResult parseType(Type &result) override;
  OptionalParseResult parseOptionalType(Type &result) override {
    return parseType(result);
  }
  ParseResult parseCustomTypeWithFallback(
      Type &result, function_ref<ParseResult(Type &)> parseOwn) override {
    return cursor.peek() == "<" ? parseOwn(result) : parseType(result);
  }
  ParseResult parseColonType(Type &result) override {
    return failure(parseColon() || parseType(result));
  }
  ParseResult parseColonTypeList(SmallVectorImpl<Type> &result) override {
    return failure(parseColon() || parseTypeList(result));
  }
  ParseResult
  parseOptionalColonTypeList(SmallVectorImpl<Type> &result) override {
    return cursor.peek() == ":" ? parseColonTypeList(result) : success();
  }
  ParseResult parseArrowTypeList(SmallVectorImpl<Type> &result) override {
    auto parseOne = [&] { return parseType(result.emplace_back()); };
    if (parseArrow())
      return failure();
    return cursor.peek() == "("
               ? parseCommaSeparatedList(Delimiter::Paren, parseOne)
               : parseOne();
  }
  ParseResult
  parseOptionalArrowTypeList(SmallVectorImpl<Type> &result) override {
    return cursor.peek() == "->" ? parseArrowTypeList(result) : success();
  }

  ParseResult parseOperand(UnresolvedOperand &result, bool = true) override {
    return attempt(
        [&] { result = {getCurrentLocation(), cursor.expectName('%'), 0}; });
  }
  OptionalParseResult parseOptionalOperand(UnresolvedOperand &result,
                                           bool = true) override {
    return isName(cursor.peek()) ? parseOperand(result) : OptionalParseResult();
  }
  ParseResult parseOperandList(SmallVectorImpl<UnresolvedOperand> &result,
                               Delimiter delimiter, bool, int count) override;
  ParseResult resolveOperand(const UnresolvedOperand &operand, Type type,
                             SmallVectorImpl<Value> &result) override;
  ParseResult parseArgument(Argument &result, bool hasType = false,
                            bool = false) override {
    return failure(parseOperand(result.ssaName) ||
                   (hasType && parseColonType(result.type)));
  }
  OptionalParseResult parseOptionalAssignmentList(
      SmallVectorImpl<Argument> &names,
      SmallVectorImpl<UnresolvedOperand> &values) override {
    if (cursor.peek() != "(")
      return std::nullopt;
    return parseCommaSeparatedList(Delimiter::Paren, [&] {
      return failure(parseArgument(names.emplace_back()) || parseEqual() ||
                     parseOperand(values.emplace_back()));
    });
  }
  ParseResult parseRegion(Region &region, ArrayRef<Argument> arguments,
                          bool) override;

  // No op that may stand in a kernel uses the rest.
#define DSPK_REFUSE(Result, ...)                                               \
  Result __VA_ARGS__ override { return refuse(); }
  DSPK_REFUSE(ParseResult, parseBase64Bytes(std::vector<char> *))
  DSPK_REFUSE(ParseResult, parseFloat(double &))
  DSPK_REFUSE(ParseResult, parseFloat(const llvm::fltSemantics &, APFloat &))
  DSPK_REFUSE(OptionalParseResult, parseOptionalDecimalInteger(APInt &))

  DSPK_REFUSE(OptionalParseResult, parseOptionalAttribute(Attribute &, Type))
  DSPK_REFUSE(OptionalParseResult, parseOptionalAttribute(ArrayAttr &, Type))
  DSPK_REFUSE(OptionalParseResult,
              parseOptionalAttribute(SymbolRefAttr &, Type))
  DSPK_REFUSE(ParseResult, parseAffineMap(AffineMap &))
  DSPK_REFUSE(ParseResult,
              parseAffineExpr(ArrayRef<std::pair<StringRef, AffineExpr>>,
                              AffineExpr &))
  DSPK_REFUSE(ParseResult, parseIntegerSet(IntegerSet &))
  DSPK_REFUSE(ParseResult, parseOptionalSymbolName(StringAttr &))
  DSPK_REFUSE(ParseResult,
              parseDimensionList(SmallVectorImpl<int64_t> &, bool, bool))
  DSPK_REFUSE(ParseResult, parseXInDimensionList())
  DSPK_REFUSE(FailureOr<AsmDialectResourceHandle>,
              parseResourceHandle(Dialect *))
  DSPK_REFUSE(LogicalResult, pushCyclicParsing(const void *))
  DSPK_REFUSE(ParseResult,
              parseOptionalLocationSpecifier(std::optional<Location> &))
  DSPK_REFUSE(FailureOr<OperationName>, parseCustomOperationName())
  DSPK_REFUSE(ParseResult,
              parseGenericOperationAfterOpName(
                  OperationState &, std::optional<ArrayRef<UnresolvedOperand>>,
                  std::optional<ArrayRef<Block *>>,
                  std::optional<MutableArrayRef<std::unique_ptr<Region>>>,
                  std::optional<ArrayRef<NamedAttribute>>,
                  std::optional<Attribute>, std::optional<FunctionType>))
  DSPK_REFUSE(ParseResult,
              parseAffineMapOfSSAIds(SmallVectorImpl<UnresolvedOperand> &,
                                     Attribute &, StringRef, NamedAttrList &,
                                     Delimiter))
  DSPK_REFUSE(ParseResult,
              parseAffineExprOfSSAIds(SmallVectorImpl<UnresolvedOperand> &,
                                      SmallVectorImpl<UnresolvedOperand> &,
                                      AffineExpr &))
  DSPK_REFUSE(OptionalParseResult,
              parseOptionalArgument(Argument &, bool, bool))
  DSPK_REFUSE(ParseResult, parseArgumentList(SmallVectorImpl<Argument> &,
                                             Delimiter, bool, bool))
  DSPK_REFUSE(OptionalParseResult,
              parseOptionalRegion(Region &, ArrayRef<Argument>, bool))
  DSPK_REFUSE(OptionalParseResult,
              parseOptionalRegion(std::unique_ptr<Region> &, ArrayRef<Argument>,
                                  bool))
  DSPK_REFUSE(ParseResult, parseSuccessor(Block *&))
  DSPK_REFUSE(OptionalParseResult, parseOptionalSuccessor(Block *&))
  DSPK_REFUSE(ParseResult,
              parseSuccessorAndUseList(Block *&, SmallVectorImpl<Value> &))
#undef DSPK_REFUSE
  Operation *parseGenericOperation(Block *, Block::iterator) override {
    return nullptr;
  }
  std::pair<StringRef, unsigned> getResultName(unsigned) const override {
    return {};
  }
  size_t getNumResults() const override { return 0; }
  void popCyclicParsing() override {}
  void codeCompleteExpectedTokens(ArrayRef<StringRef>) override {}

private:
  /// MLIR's frames are not built to be unwound, so an exception waits here
  /// until they have returned.
  ParseResult attempt(function_ref<void()> work) {
    try {
      if (!thrown)
        work();
    } catch (...) {
      thrown = std::current_exception();
    }
    return failure(thrown != nullptr);
  }
  ParseResult refuse() {
    return attempt(
        [&] { start.fail("this is not part of the kernel language"); });
  }
  Cursor getCursorAt(const UnresolvedOperand &name) const {
    return Cursor(cursor.getFile(), name.name);
  }

  Parser &parser;
  Cursor &cursor;
  Cursor start;
  std::exception_ptr thrown;
};

InFlightDiagnostic UpstreamParser::emitError(SMLoc place,
                                             const Twine &message) {
  InFlightDiagnostic error =
      mlir::emitError(getEncodedSourceLoc(place), message);
  // What follows from an exception is no news.
  if (thrown)
    error.abandon();
  return error;
}

ParseResult UpstreamParser::parseCommaSeparatedList(
    Delimiter delimiter, function_ref<ParseResult()> parseItem, StringRef) {
  using enum Delimiter;
  bool isOptional = delimiter == OptionalParen || delimiter == OptionalSquare ||
                    delimiter == OptionalLessGreater ||
                    delimiter == OptionalBraces;
  StringRef brackets =
      delimiter == None                                    ? ""
      : delimiter == Paren || delimiter == OptionalParen   ? "()"
      : delimiter == Square || delimiter == OptionalSquare ? "[]"
      : delimiter == Braces || delimiter == OptionalBraces ? "{}"
                                                           : "<>";
  StringRef open = brackets.take_front(), close = brackets.take_back();
  if (isOptional && cursor.peek() != open)
    return success();
  if (!open.empty() && parseKeyword(open, ""))
    return failure();
  if (close.empty() || cursor.peek() != close)
    do {
      if (parseItem())
        return failure();
    } while (succeeded(parseOptionalComma()));
  return close.empty() ? success() : parseKeyword(close, "");
}

ParseResult UpstreamParser::parseType(Type &result) {
  return attempt([&] {
    // MLIR's names for integers differ from ours, as in `ui8`.
    bool isOurs = isWord(cursor.peek())
                      ? parser.findType(cursor.peek()).has_value()
                      : cursor.peek() != "(";
    result = isOurs ? parser.parseScalarType()
                    : parseUpstreamType(cursor, getContext());
  });
}

ParseResult
UpstreamParser::parseOperandList(SmallVectorImpl<UnresolvedOperand> &result,
                                 Delimiter delimiter, bool, int count) {
  size_t before = result.size();
  if ((delimiter != Delimiter::None || isName(cursor.peek())) &&
      parseCommaSeparatedList(
          delimiter, [&] { return parseOperand(result.emplace_back()); }))
    return failure();
  if (count >= 0 && result.size() - before != static_cast<size_t>(count))
    return emitError(getNameLoc(), "expected " + Twine(count) + " operands");
  return success();
}

/// A null `type` takes a value of any.
ParseResult UpstreamParser::resolveOperand(const UnresolvedOperand &operand,
                                           Type type,
                                           SmallVectorImpl<Value> &result) {
  return attempt([&] {
    Cursor name = getCursorAt(operand);
    Term term = parser.lookUp(name);
    parser.moveTo(name);
    Value value = type && term.isLiteral()
                      ? parser.calculator.toValue(term, type)
                      : parser.calculator.toValue(term);
    if (type && value.getType() != type)
      parser.fail(name, "'" + operand.name + "' is " + Term(value).describe() +
                            ", but this op states " + getScalarTypeName(type));
    result.push_back(value);
  });
}

ParseResult UpstreamParser::parseRegion(Region &region,
                                        ArrayRef<Argument> given, bool) {
  SmallVector<Argument> arguments(given);
  StringRef label;
  // Arguments that the op does not name follow a label, as in ^bb0(%a: f32):
  if (parseLBrace() ||
      (succeeded(parseOptionalKeyword("^")) &&
       (parseKeywordOrCompletion(&label) ||
        parseCommaSeparatedList(
            Delimiter::OptionalParen,
            [&] { return parseArgument(arguments.emplace_back(), true); }) ||
        parseColon())))
    return failure();
  return attempt([&] {
    Block *body = &region.emplaceBlock();
    Parser::Inside inside(parser, body);
    for (const Argument &argument : arguments) {
      Cursor name = getCursorAt(argument.ssaName);
      parser.define(name,
                    Value(body->addArgument(argument.type, name.locate())));
    }
    if (Parser::Yield yield = parser.parseStatements();
        yield.place.peek() != "}")
      parser.createYield(yield);
  });
}

Operation *UpstreamParser::parse() {
  std::optional<RegisteredOperationName> name =
      RegisteredOperationName::lookup(start.peek(), getContext());
  if (!name || name->getDialectNamespace() == "builtin")
    parser.fail(start, "there is no op '" + start.peek() + "'");
  OperationState state(parser.moveTo(start), *name);
  ParseResult result = name->getParseAssemblyFn()(*this, state);
  if (thrown)
    std::rethrow_exception(thrown);
  if (failed(result))
    throw SyntaxError{state.location, ""};
  return createUpstreamOp(state, parser.builder);
}

Operation *parseUpstreamOp(Parser &parser, const Cursor &start) {
  return UpstreamParser(parser, start).parse();
}

} // namespace dspk::compiler
