// The syntax of reductions, scans and accumulations, and folds as values.

#include "dialect/syntax/Parser.h"

namespace dspk::compiler {

static const Function *getFunction(const Term &term) {
  const auto *function = term.as<Term::Callable>();
  return function ? function->get() : nullptr;
}

static bool isSelection(StringRef fold) {
  return fold == "argmin" || fold == "argmax";
}

static SmallVector<TermType> getTypes(Calculator &calculator,
                                      const Terms &terms) {
  return llvm::map_to_vector(
      terms, [&](const Term &t) { return calculator.typeOf(t); });
}

/// Whether a sum of `term`s, of an integer type, is kept in that type.
static bool keepsWidth(const Term &term, Type type) {
  return type.isInteger(64) || (term.width == Term::Width::Stated &&
                                type.getIntOrFloatBitWidth() >= 32);
}

/// The ops order only floats and signed integers, and a sum of narrow integers,
/// or of a GPU's indices, would soon wrap. This gives the terms types that
/// serve, and returns what turns the results back.
static std::function<Term(size_t, const Term &)>
adapt(Calculator &calculator, StringRef fold, Terms &terms) {
  SmallVector<TermType> types = getTypes(calculator, terms);
  Type i64 = calculator.builder.getI64Type();
  bool orders = !fold.empty() && fold != "add";
  for (auto [term, type] : llvm::zip(terms, types)) {
    if (isa<GenericType>(type.scalar))
      throw NeedsChoice{cast<GenericType>(type.scalar).getTypeName(),
                        calculator.builder.getLoc()};
    if (orders && type.isComplex)
      calculator.fail(
          "complex numbers have no order; take abs(...) or norm(...)");
    bool isNarrow =
        isa<IntegerType>(type.scalar) && !keepsWidth(term, type.scalar);
    if (type.scalar.isIndex() || (fold == "add" && isNarrow))
      term = calculator.cast(term, {i64});
    else if (orders && type.scalar.isInteger(1))
      term = calculator.cast(term, {calculator.builder.getI32Type()});
    else if (orders && type.scalar.isUnsignedInteger())
      term = calculator.callBuiltin("from_key",
                                    {term, TermType{getKeyType(type.scalar)}});
  }
  return [&calculator, types, orders](size_t i, const Term &result) {
    if (!orders || i >= types.size())
      return result;
    Type type = types[i].scalar;
    return type.isInteger(1)          ? calculator.compare(">", result, 0)
           : type.isUnsignedInteger() ? calculator.callBuiltin("key", result)
                                      : calculator.cast(result, types[i]);
  };
}

bool Parser::isAtAxes(bool mayBeDefined) {
  Cursor ahead = cursor;
  return ahead.accept("(") && isName(ahead.peek()) &&
         (!scope->find(ahead.take()) || mayBeDefined) && ahead.peek() == "<";
}

Term Parser::parseFoldName() {
  Cursor start = cursor;
  if (isName(cursor.peek(), '@'))
    return parseFunctionName();
  if (!isName(cursor.peek()) && !isWord(cursor.peek()))
    cursor.failExpecting("add, min or max");
  StringRef name = cursor.take();
  if (isName(name) || scope->find(name))
    return lookUp(start);
  return std::make_shared<const Function>(
      Function{Function::Kind::Builtin, name});
}

StringRef Parser::getFoldName(const Term &fold) {
  const Function *function = getFunction(fold);
  if (!function)
    calculator.fail("expected a fold, but this is " + fold.describe());
  return function->kind == Function::Kind::Builtin ? function->name : "";
}

Traits Parser::getTraits(const Function &fold) {
  Traits traits;
  if (fold.kind == Function::Kind::Declared) {
    Restore resume(cursor, fold.text);
    cursor.skip();
    traits = parseTraits();
  }
  if (!traits.identity)
    calculator.fail(fold.name + " is no fold; a fold is add, min, max, or a "
                                "dspk.func with 'identity (...)' after its "
                                "parameters");
  return traits;
}

void Parser::takeDeclaredTypes(const Term &fold, Terms &terms) {
  if (!getFoldName(fold).empty())
    return;
  Location location = builder.getLoc();
  Restore resume(cursor, getFunction(fold)->text);
  Signature signature;
  parseSignature(signature);
  builder.setLoc(location);
  for (auto [term, parameter] : llvm::zip(terms, signature.parameters))
    if (parameter.type && !parameter.shape)
      term = calculator.convert(term, *parameter.type);
}

Terms Parser::getIdentity(const Term &fold, ArrayRef<TermType> types) {
  Terms identity;
  if (StringRef name = getFoldName(fold); isSimpleFold(name)) {
    for (TermType type : types)
      identity.push_back(
          name == "add"
              ? calculator.cast(0, type)
              : calculator.callBuiltin(name == "min" ? "highest" : "lowest",
                                       Term(type)));
    return identity;
  }
  Location location = builder.getLoc();
  Restore resume(cursor, *getTraits(*getFunction(fold)).identity);
  Scope nothing;
  llvm::SaveAndRestore hidden(scope, &nothing);
  identity = parseArguments();
  builder.setLoc(location);
  if (identity.size() != types.size())
    calculator.fail(getFunction(fold)->name + " folds " +
                    Twine(identity.size()) +
                    " values at a time, but is given " + Twine(types.size()));
  for (auto [value, type] : llvm::zip(identity, types))
    value = calculator.convert(value, type);
  return identity;
}

/// Gives `state` a region that takes its results' types twice.
static Block *addCombiner(OperationState &state) {
  Block *body = &state.addRegion()->emplaceBlock();
  for (int side = 0; side < 2; ++side)
    for (Type type : state.types)
      body->addArgument(type, state.location);
  return body;
}

void Parser::addFold(OperationState &state, const Term &fold,
                     ArrayRef<TermType> types) {
  if (StringRef name = getFoldName(fold); !name.empty()) {
    state.addAttribute("fold", builder.getStringAttr(name));
    state.addRegion();
    return;
  }
  state.addOperands(calculator.flatten(getIdentity(fold, types)));
  if (getTraits(*getFunction(fold)).commutes)
    state.addAttribute("commutative", builder.getUnitAttr());
  Block *body = addCombiner(state);
  Inside inside(*this, body);
  SmallVector<TermType> twice(types);
  llvm::append_range(twice, types);
  Terms results =
      expand(*getFunction(fold), calculator.gather(twice, body->getArguments()),
             cursor);
  builder.setLoc(state.location);
  if (results.size() != types.size())
    calculator.fail(getFunction(fold)->name + " must give " +
                    Twine(types.size()) + " values");
  for (auto [result, type] : llvm::zip(results, types))
    result = calculator.convert(result, type);
  YieldOp::create(builder, calculator.flatten(results));
}

/// `combine` `commutative`? (earlier) `with` (later) `identity` (values) block
void Parser::parseCombiner(OperationState &state, ArrayRef<TermType> types) {
  if (!cursor.accept("combine"))
    calculator.fail("this needs add, min or max, or a 'combine' region");
  if (cursor.accept("commutative"))
    state.addAttribute("commutative", builder.getUnitAttr());
  std::array<SmallVector<Cursor>, 2> sides;
  for (SmallVector<Cursor> &side : sides) {
    parseList("(", [&] {
      side.push_back(cursor);
      cursor.expectName('%');
    });
    cursor.expect(&side == &sides.front() ? "with" : "identity");
  }
  Terms identity = parseArguments();
  builder.setLoc(state.location);
  if (sides[0].size() != types.size() || sides[1].size() != types.size() ||
      identity.size() != types.size())
    calculator.fail("this has " + Twine(types.size()) +
                    " terms, and needs as many in each list of 'combine'");
  for (auto [value, type] : llvm::zip(identity, types))
    state.addOperands(calculator.flatten(calculator.convert(value, type)));

  Block *body = addCombiner(state);
  Inside inside(*this, body);
  for (auto [i, side] : llvm::enumerate(sides))
    for (auto [name, value] : llvm::zip(
             side, calculator.gather(types, body->getArguments().drop_front(
                                                i * state.types.size()))))
      define(name, value);
  createYield(parseBlock());
}

/// A `dspk.reduce` that has its axes, and an empty body.
static OperationState startReduction(Location location, const Axes &axes) {
  OperationState state(location, ReduceOp::getOperationName());
  Builder builder(location.getContext());
  state.addAttribute("names", builder.getStrArrayAttr(axes.getNames()));
  Block &body = state.addRegion()->emplaceBlock();
  for (const Cursor &name : axes.names)
    body.addArgument(builder.getIndexType(), name.locate());
  return state;
}

/// Gives `state` the types of the values that its body has just yielded.
static void addResults(OperationState &state, StringRef fold) {
  Operation &yield = state.regions.front()->front().back();
  if (yield.getNumOperands() == 0)
    throw SyntaxError{state.location, "this must yield one term, or several"};
  if (fold != "smallest")
    state.addTypes(yield.getOperandTypes());
  if (isSelection(fold))
    state.addTypes(IndexType::get(state.getContext()));
}

static Terms finishReduction(Calculator &calculator, OperationState &state,
                             const Axes &axes, SmallVector<TermType> types,
                             StringRef fold) {
  addFormulas(state, {axes.counts, {}});
  Operation *reduce = calculator.builder.OpBuilder::create(state);
  if (isSelection(fold))
    types.push_back({calculator.builder.getIndexType()});
  return fold == "smallest" ? Terms()
                            : calculator.gather(types, reduce->getResults());
}

Term Parser::parseReduction(const Term &fold, const Cursor &start) {
  llvm::SaveAndRestore widening(calculator.isInSubscript, false);
  if (!isAtAxes(/*mayBeDefined=*/true))
    cursor.failExpecting("the axes to fold over, as in sum (%i < %N) %x[%i]");
  Axes axes = parseAxes();
  OperationState state = startReduction(moveTo(start), axes);
  StringRef name = getFoldName(fold);
  SmallVector<TermType> types;
  std::function<Term(size_t, const Term &)> restore;
  {
    Block *body = &state.regions.front()->front();
    Inside inside(*this, body);
    enterAxes(axes, body->getArguments());
    Yield yield = cursor.peek() == "{"
                      ? parseBlock()
                      : Yield{start, parseProduct().getItems()};
    moveTo(yield.place);
    takeDeclaredTypes(fold, yield.terms);
    restore = adapt(calculator, name, yield.terms);
    types = getTypes(calculator, yield.terms);
    createYield(yield);
  }
  moveTo(start);
  addResults(state, name);
  addFold(state, fold, types);
  Terms results = finishReduction(calculator, state, axes, types, name);
  for (auto [i, result] : llvm::enumerate(results))
    result = restore(i, result);
  return makeList(results);
}

Terms Parser::parseReduceOp() {
  Cursor start = opStart;
  std::optional<Term> fold;
  if (cursor.peek() != "(")
    fold = parseFoldName();
  std::optional<Level> level = parseLevel();
  Axes axes = parseAxes();
  OperationState state = startReduction(moveTo(start), axes);
  if (level)
    state.addAttribute("level", LevelAttr::get(context, *level));
  StringRef name = fold ? getFoldName(*fold) : "";
  SmallVector<TermType> types;
  {
    Block *body = &state.regions.front()->front();
    Inside inside(*this, body);
    enterAxes(axes, body->getArguments());
    if (name == "smallest") {
      cursor.expect("into");
      for (const Term &list : parseExpressions()) {
        if (!list.getArray())
          fail(start, "this needs two scratch vectors after 'into'");
        state.addOperands(list.getArray());
      }
    }
    Yield yield = parseBlock();
    moveTo(yield.place);
    types = getTypes(calculator, yield.terms);
    createYield(yield);
  }
  moveTo(start);
  addResults(state, name);
  if (fold)
    addFold(state, *fold, types);
  else
    parseCombiner(state, types);
  return finishReduction(calculator, state, axes, types, name);
}

static OperationState startScan(Calculator &calculator, const Terms &terms,
                                bool isExclusive) {
  OperationState state(calculator.builder.getLoc(), ScanOp::getOperationName());
  state.addOperands(calculator.flatten(terms));
  state.addTypes(TypeRange(state.operands));
  if (isExclusive)
    state.addAttribute("exclusive", calculator.builder.getUnitAttr());
  return state;
}

Term Parser::createScan(const Terms &arguments, bool isExclusive) {
  if (arguments.size() < 2)
    calculator.fail("a scan takes a fold and its terms, as in scan(add, %v)");
  Terms terms(std::next(arguments.begin()), arguments.end());
  takeDeclaredTypes(arguments.front(), terms);
  auto restore = adapt(calculator, getFoldName(arguments.front()), terms);
  SmallVector<TermType> types = getTypes(calculator, terms);
  OperationState state = startScan(calculator, terms, isExclusive);
  addFold(state, arguments.front(), types);
  Terms results =
      calculator.gather(types, builder.OpBuilder::create(state)->getResults());
  for (auto [i, result] : llvm::enumerate(results))
    result = restore(i, result);
  return makeList(results);
}

Terms Parser::parseScanOp() {
  Cursor start = opStart;
  bool isExclusive = cursor.accept("exclusive");
  std::optional<Term> fold;
  if (!isName(cursor.peek()))
    fold = parseFoldName();
  Terms terms = parseExpressions();
  moveTo(start);
  SmallVector<TermType> types = getTypes(calculator, terms);
  OperationState state = startScan(calculator, terms, isExclusive);
  if (fold)
    addFold(state, *fold, types);
  else
    parseCombiner(state, types);
  return calculator.gather(types,
                           builder.OpBuilder::create(state)->getResults());
}

Terms Parser::parseAccumulateOp() {
  Cursor start = opStart;
  Term fold = parseFoldName();
  auto [element, values] = parseWrite();
  OperationState state(moveTo(start), AccumulateOp::getOperationName());
  if (getFoldName(fold).empty())
    calculator.fail("expected add, min or max");
  StoreOp::build(builder, state, values, element.array, element.formulas);
  state.addAttribute("fold", builder.getStringAttr(getFoldName(fold)));
  cast<AccumulateOp>(builder.OpBuilder::create(state))
      .setDrops(!element.edge.empty());
  return {};
}

} // namespace dspk::compiler
