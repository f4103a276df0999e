// The syntax of what a file tells the checker.

#include "dialect/ir/Literal.h"
#include "dialect/syntax/Parser.h"

namespace dspk::compiler {

/// A number, or a list of literals.
Attribute Parser::parseLiteral() {
  if (cursor.peek() == "[") {
    SmallVector<Attribute> items;
    parseList("[", [&] { items.push_back(parseLiteral()); });
    return builder.getArrayAttr(items);
  }
  Cursor start = cursor;
  bool isNegative = cursor.accept("-");
  if (StringRef next = cursor.peek();
      isNumber(next) || next == "inf" || next == "nan") {
    Term number = parsePrimary();
    if (const auto *real = number.as<double>())
      return builder.getF64FloatAttr(isNegative ? -*real : *real);
    if (const auto *whole = number.as<Integer>()) {
      APInt integer(Literal::kIntegerBits, static_cast<uint64_t>(*whole));
      return builder.getIntegerAttr(
          builder.getIntegerType(Literal::kIntegerBits),
          isNegative ? -integer : integer);
    }
  }
  fail(start, "expected a number, inf, nan or a list; a complex number is "
              "[re, im] here");
}

/// `(` %name `=` literal, ... `)`
DictionaryAttr Parser::parseLiterals() {
  NamedAttrList literals;
  parseList("(", [&] {
    Cursor start = cursor;
    StringRef name = cursor.expectName('%').drop_front();
    cursor.expect("=");
    if (literals.set(name, parseLiteral()))
      fail(start, "named twice");
  });
  return literals.getDictionary(context);
}

void Parser::parseExample(const Declaration &declaration) {
  DictionaryAttr given = parseLiterals();
  cursor.expect("->");
  DictionaryAttr expected = parseLiterals();
  if (!cursor.atEnd())
    cursor.failExpecting("a declaration");
  moveTo(declaration.start);
  ExampleOp::create(builder, declaration.name, given, expected);
}

/// conditions? (`unwritten` `(` arrays `)`)? block?
Terms Parser::parseInputsOp() {
  Cursor start = opStart;
  Formulas formulas;
  if (cursor.peek() == "(")
    formulas.conditions = parseConditions();
  Terms unwritten = cursor.accept("unwritten") ? parseArguments() : Terms();
  OperationState state(moveTo(start), InputsOp::getOperationName());
  state.addOperands(calculator.flatten(unwritten));
  addFormulas(state, formulas);
  Block *body = &state.addRegion()->emplaceBlock();
  builder.OpBuilder::create(state);
  Inside inside(*this, body);
  createYield(cursor.peek() == "{" ? parseBlock() : Yield{start});
  return {};
}

/// %target indices? (`from` low `to` high (`by` step)? `distinct`?)?
Terms Parser::parseDrawOp() {
  Cursor start = opStart, name = cursor;
  cursor.expectName('%');
  OperationState state(moveTo(start), DrawOp::getOperationName());
  state.addOperands(calculator.toValue(lookUp(name)));
  Formulas formulas;
  if (cursor.peek() == "[")
    formulas.indices = parseIndices();
  Terms bounds = {0, 0};
  bool isBounded = cursor.accept("from");
  if (isBounded) {
    bounds[0] = parseSum();
    cursor.expect("to");
    bounds[1] = parseSum();
    moveTo(start);
  }
  if (!isBounded) {
    state.addAttribute("unbounded", builder.getUnitAttr());
  } else if (bounds[0].as<double>() || bounds[1].as<double>()) {
    if (!bounds[0].isLiteral() || !bounds[1].isLiteral())
      calculator.fail("bounds with a point must both be literals");
    state.addAttribute("reals",
                       builder.getDenseF64ArrayAttr(
                           {toDouble(bounds[0]), toDouble(bounds[1])}));
    bounds = {0, 0};
  } else {
    int64_t step = cursor.accept("by") ? cursor.expectInteger() : 1;
    state.addAttribute(
        "step", builder.getIntegerAttr(
                    builder.getIntegerType(64, /*isSigned=*/true), step));
    if (cursor.accept("distinct"))
      state.addAttribute("distinct", builder.getUnitAttr());
  }
  for (const Term &bound : bounds)
    formulas.indices.push_back(calculator.toIndex(bound));
  addFormulas(state, formulas);
  builder.OpBuilder::create(state);
  return {};
}

} // namespace dspk::compiler
