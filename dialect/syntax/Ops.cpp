// The form with one op a line, which is also how kernels are printed. Wherever
// it has a value, an expression may stand.

#include "dialect/syntax/Parser.h"
#include "dialect/syntax/UpstreamParser.h"

namespace dspk::compiler {

/// Passes give some ops a vector, or a type without a sign.
Type Parser::parseResultType(Type usual) {
  return cursor.accept(":") ? parseScalarType() : usual;
}

template <typename Enum>
Enum Parser::parseEnum(StringRef options) {
  std::optional<Enum> value = symbolizeEnum<Enum>(cursor.peek());
  if (!value)
    cursor.failExpecting(options);
  cursor.take();
  return *value;
}

Value Parser::parseValue() {
  Cursor start = cursor;
  Term term = parseSum();
  moveTo(start);
  return calculator.toValue(term);
}

Terms Parser::parseLoadOp() {
  Cursor start = opStart;
  Element element = parseElement(/*isWritten=*/false);
  element.start = start;
  return {load(element, parseResultType({}))};
}

/// One value, or the two parts of one, and then the element.
std::pair<Element, SmallVector<Value>> Parser::parseWrite() {
  Cursor start = opStart;
  Terms terms;
  do {
    terms.push_back(parseExpression());
    cursor.expect(",");
  } while (cursor.peekSecond() != "[");
  Element element = parseElement(/*isWritten=*/true);
  moveTo(start);
  return {element, getStoredValues(element, terms)};
}

Terms Parser::parseStoreOp() {
  auto [element, values] = parseWrite();
  StoreOp::create(builder, values, element.array, element.formulas)
      .setDrops(!element.edge.empty());
  return {};
}

Terms Parser::parseScratchOp() {
  Cursor start = opStart;
  TermType element = parseType();
  Formulas shape{parseIndices()};
  OperationState state(moveTo(start), ScratchOp::getOperationName());
  if (cursor.peek() == "{")
    state.addAttributes(
        cast<DictionaryAttr>(parseUpstreamAttribute(cursor, context))
            .getValue());
  addFormulas(state, shape);
  int rank = static_cast<int>(shape.indices.size());
  state.addTypes(ArrayType::get(context, element.scalar, element.isComplex,
                                rank, Access::Scratch, rank - 1, 0));
  return toTerms(createUpstreamOp(state, builder)->getResults());
}

Terms Parser::parseCallOp() {
  Cursor start = opStart;
  StringRef name = cursor.peek();
  Term callee = parseFunctionName();
  Terms results = call(callee, parseArguments(), start).getItems();
  SmallVector<Type> stated;
  if (cursor.accept("->"))
    do
      stated.push_back(parseScalarType());
    while (cursor.accept(","));
  moveTo(start);
  SmallVector<Value> values = calculator.flatten(results);
  if (!llvm::equal(stated, ValueRange(values).getTypes()))
    calculator.fail("this expects other types than " + name + " returns");
  return toTerms(values);
}

Terms Parser::parseGridOp() {
  Cursor start = opStart;
  SmallVector<IndexExpr, 2> counts = parseIndices();
  cursor.expect("threads");
  int64_t threads = cursor.expectInteger();
  moveTo(start);
  GridOp::create(builder, counts, threads);
  return {};
}

Terms Parser::parseOp() {
  Cursor start = opStart = cursor;
  StringRef name = cursor.take();
  using Method = Terms (Parser::*)();
  if (Method method = StringSwitch<Method>(name)
                          .Case("dspk.parallel", &Parser::parseParallel)
                          .Case("dspk.loop", &Parser::parseLoop)
                          .Case("dspk.reduce", &Parser::parseReduceOp)
                          .Case("dspk.scan", &Parser::parseScanOp)
                          .Case("dspk.accumulate", &Parser::parseAccumulateOp)
                          .Case("dspk.load", &Parser::parseLoadOp)
                          .Case("dspk.store", &Parser::parseStoreOp)
                          .Case("dspk.scratch", &Parser::parseScratchOp)
                          .Case("dspk.call", &Parser::parseCallOp)
                          .Case("dspk.grid", &Parser::parseGridOp)
                          .Case("dspk.inputs", &Parser::parseInputsOp)
                          .Case("dspk.draw", &Parser::parseDrawOp)
                          .Default(nullptr))
    return (this->*method)();

  Location loc = moveTo(start);
  auto parsePair = [&] {
    Value lhs = parseValue();
    cursor.expect(",");
    return std::pair(lhs, parseValue());
  };
  Operation *op = nullptr;
  if (name == "dspk.index" || name == "dspk.test") {
    if (name == "dspk.index")
      op = IndexOp::create(builder, loc, parseIndex());
    else
      op = TestOp::create(builder, loc, parseConditions());
    op->getResult(0).setType(parseResultType(op->getResult(0).getType()));
  } else if (name == "dspk.require") {
    op = RequireOp::create(builder, loc, parseConditions());
  } else if (name == "dspk.where") {
    op = WhereOp::create(builder, loc, parseConditions());
  } else if (name == "dspk.cast") {
    Value value = parseValue();
    cursor.expect("to");
    op = CastOp::create(builder, loc, parseScalarType(), value);
  } else if (name == "dspk.key") {
    Value value = parseValue();
    bool isInverse = cursor.accept("to");
    op = KeyOp::create(builder, loc,
                       isInverse ? parseScalarType()
                                 : getKeyType(value.getType()),
                       value, isInverse);
  } else if (name == "dspk.limit") {
    auto which = parseEnum<Limit>("min, max, epsilon or tiny");
    cursor.expect(":");
    op = LimitOp::create(builder, loc, parseScalarType(), which);
  } else if (name == "dspk.compare") {
    auto order = parseEnum<Order>("lt, le, eq, ne, ge or gt");
    auto [lhs, rhs] = parsePair();
    op = CompareOp::create(builder, loc, builder.getI1Type(), order, lhs, rhs);
  } else if (name == "dspk.combine") {
    StringRef fold = cursor.expectWord("add, min or max");
    auto [lhs, rhs] = parsePair();
    op = CombineOp::create(builder, loc, lhs.getType(), fold, lhs, rhs);
  } else {
    op = parseUpstreamOp(*this, start);
  }
  return toTerms(op->getResults());
}

} // namespace dspk::compiler
