// The syntax of blocks, assignments, stores and branches.

#include "dialect/syntax/Parser.h"

#include "llvm/Support/Regex.h"

namespace dspk::compiler {

/// The results that one name may stand for, as in `%r:2`.
static constexpr int64_t kMaxResults = 1 << 16;

/// The operator of `+=` and its like; else empty.
static StringRef getUpdate(StringRef token) {
  bool updates = token.size() == 2 && StringRef("+-*/&|^").contains(token[0]) &&
                 token[1] == '=';
  return token.take_front(updates);
}

bool isAssignment(StringRef token) {
  return token == "=" || !getUpdate(token).empty();
}

Parser::Yield Parser::parseStatements() {
  llvm::SaveAndRestore afresh(expressionDepth, 0U);
  llvm::SaveAndRestore widening(calculator.isInSubscript, false);
  while (cursor.peek() != "}" && cursor.peek() != "dspk.yield")
    parseStatement();
  Yield yield{cursor};
  if (cursor.accept("dspk.yield") && cursor.peek() != "}") {
    yield.terms = parseExpressions();
    // MLIR's yields state their types, and so may this one.
    if (cursor.accept(":")) {
      SmallVector<Type> types;
      do
        types.push_back(parseScalarType());
      while (cursor.accept(","));
      moveTo(yield.place);
      if (!llvm::equal(types,
                       ValueRange(calculator.flatten(yield.terms)).getTypes()))
        calculator.fail("this states the wrong types");
    }
  }
  if (!cursor.accept("}"))
    cursor.failExpecting("'}' after dspk.yield");
  return yield;
}

Parser::Yield Parser::parseBlock() {
  cursor.expect("{");
  return parseStatements();
}

void Parser::createYield(const Yield &yield) {
  moveTo(yield.place);
  YieldOp::create(builder, calculator.flatten(yield.terms));
}

void Parser::parseStatement() {
  Cursor start = cursor;
  StringRef token = cursor.peek();
  if (token == "if")
    return parseIf();
  if (isName(token) && cursor.peekSecond() != "(")
    return parseAssignment();
  if (StringRef better = StringSwitch<StringRef>(token)
                             .Cases({"for", "while", "loop"}, "dspk.loop")
                             .Case("parallel", "dspk.parallel")
                             .Case("elif", "else if")
                             .Case("break", "dspk.loop (...) while (...)")
                             .Case("#", "//")
                             .Cases({"return", "yield"}, "dspk.yield")
                             .Default("");
      !better.empty())
    fail(start, "write '" + better + "' for '" + token + "'");
  if (token == ";")
    fail(start, "a statement needs no ';'");
  if (isWord(token) && isAssignment(cursor.peekSecond()))
    fail(start, "write '%" + token + "'; the name of a value starts with '%'");
  if (!isName(token) && !isName(token, '@') && !isWord(token))
    cursor.failExpecting("a statement or '}'");

  Block *block = builder.getBlock();
  Operation *last = block->empty() ? nullptr : &block->back();
  Term result = parsePrimary();
  auto writes = [](Operation &op) { return !wouldOpBeTriviallyDead(&op); };
  if (!token.contains('.') && result.isNumber() &&
      std::none_of(last ? std::next(last->getIterator()) : block->begin(),
                   block->end(), writes))
    fail(start, "nothing uses this; name it, as in %y = ...");
  if (result.as<Term::Callable>())
    fail(start, "this function is not called; give its arguments in (...)");
}

Assignee Parser::parseAssignee() {
  Assignee target{cursor};
  if (cursor.peekSecond() == "[") {
    target.element = parseElement(/*isWritten=*/true);
    return target;
  }
  if (cursor.expectName('%').contains('#'))
    fail(target.start, "a name cannot hold '#'");
  if (cursor.accept(":"))
    target.count = cursor.expectInteger();
  if (target.count > 1 && scope->find(target.start.peek()))
    fail(target.start, "a name for several results cannot be assigned again");
  if (target.count < 1 || target.count > kMaxResults)
    fail(target.start, "this count of results is out of range");
  return target;
}

/// Whether `gap` starts with a comment that Python would read as a division.
static bool startsWithQuotient(StringRef gap) {
  static const llvm::Regex kQuotient(
      "^ *// *[(]?([0-9]+|%[[:alnum:]_]+)([-+*/() "
      ",0-9]|%[[:alnum:]_]+|[][])*\r?$");
  return kQuotient.match(gap.split('\n').first);
}

void Parser::parseAssignment() {
  SmallVector<Assignee, 1> targets;
  do
    targets.push_back(parseAssignee());
  while (cursor.accept(","));
  parseAssigned(targets);
}

void Parser::parseAssigned(ArrayRef<Assignee> targets) {
  Cursor op = cursor;
  if (const Cursor &first = targets.front().start; !isAssignment(op.peek()))
    first.startsLine()
        ? cursor.failExpecting("'='")
        : first.fail("expected an operator or '='; a remainder is 'mod'");
  StringRef update = getUpdate(cursor.take());
  bool isOp = isWord(cursor.peek()) && cursor.peek().contains('.');
  Terms terms = parseExpressions();
  if (!isOp && startsWithQuotient(cursor.getGap()))
    fail(op, "'//' starts a comment; divide with floordiv, or put words in the "
             "comment");
  moveTo(op);
  size_t wanted = 0;
  for (const Assignee &target : targets)
    wanted += target.count;
  if (terms.size() == 1 && wanted == 2 && terms.front().as<Complex>())
    terms = toTerms(calculator.flatten(terms));
  if (terms.size() != wanted)
    calculator.fail("this names " + Twine(wanted) + " values, but is given " +
                    Twine(terms.size()));

  const Term *next = terms.data();
  for (const auto &[start, element, count] : targets) {
    Term value = *next;
    if (!update.empty()) {
      Term held = element ? load(*element) : lookUp(start);
      moveTo(op);
      value = calculator.apply(update, held, value);
    }
    moveTo(op);
    if (element)
      store(*element, getStoredValues(*element, {value}));
    else
      assign(start, calculator.name(value));
    for (int64_t i = 1; i < count; ++i) {
      StringRef numbered = builder.getStringAttr(start.peek() + "#" + Twine(i));
      scope->names.insert_or_assign(numbered, Binding{next[i], start});
    }
    next += count;
  }
}

SmallVector<Value> Parser::getStoredValues(const Element &element,
                                           Terms terms) {
  ArrayType array = getArrayType(element.array);
  if (terms.size() == 2 && array.getComplex())
    terms = {Complex{terms}};
  if (terms.size() != 1)
    calculator.fail("this needs one value");
  // The printed form stores vectors, and integers without their sign.
  auto [re, im] = calculator.getParts(terms.front());
  if (const auto *value = re.as<Value>();
      value && (isa<VectorType>(value->getType()) ||
                (isa<IntegerType>(value->getType()) && !array.getComplex() &&
                 value->getType() == array.getSignlessElement())))
    return array.getComplex() ? SmallVector{*value, calculator.toValue(im)}
                              : SmallVector{*value};
  return calculator.flatten(calculator.convert(
      terms.front(), {array.getElement(), array.getComplex()}));
}

void Parser::store(const Element &element, ValueRange values) {
  moveTo(element.start);
  StoreOp::create(builder, values, element.array, element.formulas)
      .setDrops(!element.edge.empty());
}

Terms Parser::branch(const Term &condition, Arm &then, Arm &otherwise) {
  Value flag = calculator.toFlag(condition);
  SmallVector<TermType> types;
  for (auto [first, second] : llvm::zip(then.results, otherwise.results))
    types.push_back(calculator.join(first, second));
  bool hasElse = !types.empty() || !otherwise.block.empty();
  for (Arm *arm : {&then, &otherwise}) {
    Inside inside(*this, &arm->block);
    for (auto [result, type] : llvm::zip(arm->results, types))
      result = calculator.cast(result, type);
    scf::YieldOp::create(builder, calculator.flatten(arm->results));
  }
  auto choice = scf::IfOp::create(builder, then.block.back().getOperandTypes(),
                                  flag, /*addThenBlock=*/true, hasElse);
  for (auto [region, arm] :
       llvm::zip(choice->getRegions(), std::array{&then, &otherwise}))
    if (!region.empty())
      region.front().getOperations().splice(region.front().end(),
                                            arm->block.getOperations());
  return calculator.gather(types, choice.getResults());
}

/// `if` condition block (`else` block, or another `if`)?
void Parser::parseIf() {
  Cursor start = cursor;
  cursor.expect("if");
  Term condition = parseExpression();
  // A list is one test, from which passes can prove bounds within the branch.
  if (const auto *list = condition.as<Terms>()) {
    moveTo(start);
    Conditions conditions;
    for (const Term &each : *list)
      conditions.all.append(calculator.toConditions(each));
    condition = conditions;
  }
  std::array<Arm, 2> arms;
  std::array<Bindings, 2> names;
  auto parseArm = [&](size_t side) {
    Inside inside(*this, &arms[side].block, Scope::Kind::Branch);
    if (side == 1 && cursor.peek() == "if")
      parseIf();
    else if (Yield yield = parseBlock(); !yield.terms.empty())
      fail(yield.place, "an 'if' yields nothing; assign a name that is defined "
                        "before it, or write %c ? %a : %b");
    names[side] = inside.scope.names;
  };
  parseArm(0);
  if (cursor.accept("else"))
    parseArm(1);

  llvm::MapVector<StringRef, Cursor> changed;
  for (const Bindings &side : names)
    for (const auto &[name, binding] : side)
      if (scope->find(name))
        changed.insert({name, binding.definition});
  for (auto [arm, side] : llvm::zip(arms, names))
    for (StringRef name : changed.keys())
      arm.results.push_back(side.contains(name) ? side.find(name)->second.term
                                                : scope->find(name)->term);
  moveTo(start);
  for (auto [place, result] :
       llvm::zip(changed.values(), branch(condition, arms[0], arms[1])))
    assign(place, result);
}

} // namespace dspk::compiler
