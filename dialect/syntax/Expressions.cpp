// The syntax of expressions. Operators bind as they do in Python.

#include "dialect/syntax/Parser.h"

#include <numbers>

namespace dspk::compiler {

/// Operands within each other, in one expression.
static constexpr unsigned kMaxExpressionDepth = 64;
/// How many ops back a load under a condition looks for the same load without.
static constexpr unsigned kLoadReuseDistance = 64;

namespace {
enum Precedence : uint8_t {
  None,
  Or,
  And,
  Not,
  Comparison,
  BitOr,
  BitXor,
  BitAnd,
  Shift,
  Sum,
  Product
};
} // namespace

static Precedence getPrecedence(StringRef op) {
  return StringSwitch<Precedence>(op)
      .Cases({"or", "||"}, Or)
      .Cases({"and", "&&"}, And)
      .Cases({"<", "<=", "==", "!=", ">=", ">"}, Comparison)
      .Case("|", BitOr)
      .Case("^", BitXor)
      .Case("&", BitAnd)
      .Cases({"<<", ">>"}, Shift)
      .Cases({"+", "-"}, Sum)
      .Cases({"*", "/", "floordiv", "ceildiv", "mod", "%"}, Product)
      .Default(None);
}

/// What to write for a word or an operator of another language.
static StringRef findReplacement(StringRef op) {
  return StringSwitch<StringRef>(op)
      .Case("||", "or")
      .Case("&&", "and")
      .Case("%", "mod")
      .Case("float", "real")
      .Case("int", "index")
      .Case("scratch", "dspk.scratch")
      .Default("");
}

/// Whether an arm may run although its condition fails, with its loads masked.
static bool canHoist(Arm &arm) {
  using namespace arith;
  return llvm::all_of(arm.block, [](Operation &op) {
    bool mayBeUnspecified =
        isa<DivSIOp, DivUIOp, RemSIOp, RemUIOp, ShLIOp, ShRSIOp, ShRUIOp>(op) &&
        !matchPattern(op.getOperand(1), m_Constant());
    return isa<LoadOp>(op) || (op.getNumRegions() == 0 &&
                               isMemoryEffectFree(&op) && !mayBeUnspecified);
  });
}

static Operation *findEarlierCopy(LoadOp load, OpBuilder &builder) {
  Formulas formulas = getFormulasAsWritten(load);
  auto at = builder.getInsertionPoint();
  for (unsigned n = 0;
       n < kLoadReuseDistance && at != builder.getBlock()->begin(); ++n)
    if (auto earlier = dyn_cast<LoadOp>(*--at);
        earlier && earlier.getArray() == load.getArray() &&
        earlier.getEdge() == load.getEdge() &&
        getFormulasAsWritten(earlier) == formulas)
      return earlier;
  return nullptr;
}

void Parser::hoist(Arm &arm, const Term &condition, bool whenTrue) {
  std::optional<SmallVector<IndexExpr, 2>> guards;
  for (LoadOp load : arm.block.getOps<LoadOp>()) {
    // These can do no harm, and `--check` has nothing to say of them.
    if (getArrayType(load.getArray()).getAccess() == Access::In &&
        (load.getEdge() || findEarlierCopy(load, builder)))
      continue;
    if (!guards)
      guards = calculator.toConditions(
          whenTrue ? condition : calculator.opposite(condition));
    Formulas formulas = getFormulasAsWritten(load);
    formulas.conditions.append(*guards);
    setFormulas(load, formulas);
  }
  builder.getBlock()->getOperations().splice(builder.getInsertionPoint(),
                                             arm.block.getOperations());
}

Term Parser::parseConditional(const Term &condition) {
  Cursor question = cursor;
  cursor.expect("?");
  std::array<Arm, 2> arms;
  for (Arm &arm : arms) {
    Inside inside(*this, &arm.block);
    arm.results = parseExpression().getItems();
    if (&arm == &arms.front())
      cursor.expect(":");
  }
  moveTo(question);
  if (arms[0].results.size() != arms[1].results.size())
    calculator.fail("the two sides give different numbers of values");
  if (!llvm::all_of(arms, canHoist))
    return makeList(branch(condition, arms[0], arms[1]));
  hoist(arms[0], condition, /*whenTrue=*/true);
  hoist(arms[1], condition, /*whenTrue=*/false);
  Terms chosen;
  for (auto [then, otherwise] : llvm::zip(arms[0].results, arms[1].results))
    chosen.push_back(calculator.select(condition, then, otherwise));
  return makeList(chosen);
}

/// The right side counts only if the left one leaves the result open.
Term Parser::parseLogical(const Term &lhs) {
  Cursor op = cursor;
  bool isAnd = cursor.take() == "and";
  Arm open, decided;
  {
    Inside inside(*this, &open.block);
    open.results = {parseOperation(getPrecedence(op.peek()) + 1)};
  }
  moveTo(op);
  if (canHoist(open)) {
    hoist(open, lhs, isAnd);
    return isAnd ? calculator.both(lhs, open.results.front())
                 : calculator.either(lhs, open.results.front());
  }
  decided.results = {lhs};
  return calculator.toFlag(
      (isAnd ? branch(lhs, open, decided) : branch(lhs, decided, open))
          .front());
}

/// `%a <= %b < %c` says that both hold.
Term Parser::parseComparisons(Term lhs) {
  std::optional<Term> all;
  while (getPrecedence(cursor.peek()) == Comparison) {
    Cursor op = cursor;
    cursor.take();
    Term rhs = parseOperation(Comparison + 1);
    moveTo(op);
    Term holds = calculator.compare(op.peek(), lhs, rhs);
    all = all ? calculator.both(*all, holds) : holds;
    lhs = rhs;
  }
  return *all;
}

Term Parser::parseOperation(unsigned level) {
  auto parseNegation = [&] {
    Nested nested(*this);
    Cursor op = cursor;
    cursor.take();
    Term condition = parseOperation(Not);
    moveTo(op);
    return calculator.opposite(condition);
  };
  Term lhs =
      level <= Not && cursor.peek() == "not" ? parseNegation() : parseUnary();
  for (Precedence next; (next = getPrecedence(cursor.peek())) >= level;) {
    Cursor op = cursor;
    if (StringRef better = findReplacement(op.peek()); !better.empty())
      fail(op, "write '" + better + "' for '" + op.peek() + "'");
    if (next <= Comparison) {
      lhs = next == Comparison ? parseComparisons(lhs) : parseLogical(lhs);
      continue;
    }
    cursor.take();
    Term rhs = parseOperation(next + 1);
    moveTo(op);
    lhs = calculator.apply(op.peek(), lhs, rhs);
  }
  return lhs;
}

Term Parser::parseSum() { return parseOperation(Sum); }

Term Parser::parseProduct() {
  Term product = parseUnary();
  while (cursor.peek() == "*" || cursor.peek() == "/") {
    Cursor op = cursor;
    cursor.take();
    Term factor = parseUnary();
    moveTo(op);
    product = calculator.apply(op.peek(), product, factor);
  }
  if (getPrecedence(cursor.peek()) != None || cursor.peek() == "?")
    fail(cursor, "it is unclear whether this '" + cursor.peek() +
                     "' is part of the term; put the term in parentheses, or "
                     "the whole fold");
  return product;
}

Term Parser::parseExpression() {
  Term value = parseOperation(Or);
  return cursor.peek() == "?" ? parseConditional(value) : value;
}

Terms Parser::parseExpressions() {
  Terms terms;
  do
    llvm::append_range(terms, parseExpression().getItems());
  while (cursor.accept(","));
  return terms;
}

Term Parser::parseUnary() {
  llvm::SaveAndRestore deeper(expressionDepth, expressionDepth + 1);
  if (expressionDepth > kMaxExpressionDepth)
    fail(cursor, "an expression nests deeper than " +
                     Twine(kMaxExpressionDepth) + " levels");
  Cursor op = cursor;
  if (cursor.accept("-") || cursor.accept("~")) {
    Term operand = parseUnary();
    moveTo(op);
    return op.peek() == "-" ? calculator.negate(operand)
                            : calculator.invertBits(operand);
  }
  Term base = parsePrimary();
  op = cursor;
  if (!cursor.accept("**"))
    return base;
  Term exponent = parseUnary();
  moveTo(op);
  return calculator.apply("**", base, exponent);
}

Term Parser::parseNumber() {
  Cursor start = cursor;
  StringRef digits = cursor.take();
  bool isHex = digits.starts_with("0x");
  bool isImaginary = !isHex && digits.consume_back("i");
  uint64_t whole = 0;
  if (!isImaginary && !digits.getAsInteger(isHex ? 0 : 10, whole))
    return Integer{whole};
  if (!isImaginary && llvm::all_of(digits, llvm::isDigit))
    fail(start, "an integer has at most 64 bits");
  double real = 0;
  if (isHex || digits.getAsDouble(real) || !std::isfinite(real))
    fail(start, "this is no number; write one as 12, 0x1F, 1.5, 2e-3 or 1i, "
                "and a product with its '*'");
  return isImaginary ? calculator.makeComplex(0, real) : real;
}

Term Parser::parseWord() {
  Cursor start = cursor;
  StringRef word = cursor.peek();
  if (word.contains('.'))
    return makeList(parseOp());
  if (scope->find(word)) {
    cursor.take();
    return lookUp(start);
  }
  moveTo(start);
  if (findType(word))
    return parseType();

  cursor.take();
  auto getBuiltin = [](StringRef name) -> Term {
    return std::make_shared<const Function>(
        Function{Function::Kind::Builtin, name});
  };
  if (word == "reduce")
    return parseReduction(parseFoldName(), start);
  if (word == "sum" || word == "argmin" || word == "argmax" ||
      ((word == "min" || word == "max") && isAtAxes()))
    return parseReduction(getBuiltin(word == "sum" ? "add" : word), start);
  if (Calculator::isBuiltin(word) || word == "identity" || word == "scan" ||
      word == "exclusive_scan")
    return getBuiltin(word);
  if (word == "true" || word == "false")
    return calculator.cast(word == "true" ? 1 : 0, {builder.getI1Type()});
  if (word == "pi" || word == "inf" || word == "nan")
    return word == "pi"    ? std::numbers::pi
           : word == "inf" ? std::numeric_limits<double>::infinity()
                           : std::numeric_limits<double>::quiet_NaN();
  if (StringRef better = findReplacement(word); !better.empty())
    fail(start, "write '" + better + "' for '" + word + "'");
  if (word == "lane")
    return IndexExpr(Atom::lane());

  if (scope->find(("%" + word).str()))
    fail(start, "write '%" + word + "'; the name of a value starts with '%'");
  if (declarations.find(Declaration::Kind::Function, word))
    fail(start,
         "write '@" + word + "'; the name of a function starts with '@'");
  fail(start,
       "'" + word + "' is no function, type or constant of the language");
}

Term Parser::parsePrimary() {
  Cursor start = cursor;
  StringRef token = cursor.peek();
  if (isNumber(token))
    return parseNumber();
  if (isName(token) && cursor.peekSecond() == "[")
    return load(parseElement(/*isWritten=*/false));
  if (isAtLambda())
    return parseLambda();
  if (token == "(")
    return makeList(parseArguments());
  if (token == "!")
    fail(start, "write 'not' for '!'");
  if (!isName(token) && !isName(token, '@') && !isWord(token))
    cursor.failExpecting("an expression");

  Term term = isName(token, '@') ? parseFunctionName()
              : isWord(token)    ? parseWord()
                                 : (cursor.take(), lookUp(start));
  while (cursor.peek() == "(") {
    // What a conversion or a function is given, and does, has its usual types.
    llvm::SaveAndRestore widening(
        calculator.isInSubscript,
        calculator.isInSubscript &&
            llvm::is_contained({"min", "max", "abs", "clamp", "select"},
                               token));
    term = call(term, parseArguments(), start);
  }
  return term;
}

IndexExpr Parser::parseIndex() {
  Cursor start = cursor;
  llvm::SaveAndRestore widening(calculator.isInSubscript, true);
  Term index = parseExpression();
  moveTo(start);
  return calculator.toIndex(index);
}

SmallVector<IndexExpr, 2> Parser::parseIndices() {
  SmallVector<IndexExpr, 2> indices;
  parseList("[", [&] { indices.push_back(parseIndex()); });
  return indices;
}

SmallVector<IndexExpr, 2> Parser::parseConditions() {
  SmallVector<IndexExpr, 2> conditions;
  parseList("(", [&] {
    Cursor start = cursor;
    Term condition = parseExpression();
    if (cursor.peek() == "=")
      fail(cursor, "compare with '=='");
    moveTo(start);
    conditions.append(calculator.toConditions(condition));
  });
  return conditions;
}

/// %array `[` indices `]` (`edge` word)? (`where` conditions)?
Element Parser::parseElement(bool isWritten) {
  Element element{cursor};
  cursor.expectName('%');
  Term array = lookUp(element.start);
  if (!(element.array = array.getArray()))
    fail(element.start, "expected an array, but this is " + array.describe());
  element.formulas.indices = parseIndices();
  if (size_t rank = getArrayType(element.array).getRank(),
      given = element.formulas.indices.size();
      given != rank)
    fail(element.start,
         "this has " + Twine(given) + " indices, but needs " + Twine(rank));
  element.isLive = !isWritten && cursor.accept("live");
  if (cursor.accept("edge")) {
    element.edge = cursor.peek();
    if (isWritten ? element.edge != "drop" : !symbolizeEdge(element.edge))
      cursor.failExpecting(isWritten ? "'drop'" : "zero or clamp");
    cursor.take();
  }
  if (cursor.accept("where"))
    element.formulas.conditions = parseConditions();
  return element;
}

Term Parser::load(const Element &element, Type printed) {
  moveTo(element.start);
  ArrayType array = getArrayType(element.array);
  LoadOp load = LoadOp::create(builder, element.array, element.formulas);
  load.setLive(element.isLive);
  if (!element.edge.empty())
    load.setEdge(symbolizeEdge(element.edge).value_or(Edge::Zero));
  for (Value part : load.getResults())
    part.setType(printed ? printed : array.getElement());
  return calculator
      .gather(TermType{array.getElement(), array.getComplex()},
              load.getResults())
      .front();
}

} // namespace dspk::compiler
