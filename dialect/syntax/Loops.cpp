// The syntax of axes, and of `dspk.parallel` and `dspk.loop`.

#include "dialect/syntax/Parser.h"

namespace dspk::compiler {

/// Of one op. Each becomes a loop, and passes recurse into those.
static constexpr size_t kMaxAxes = 24;

SmallVector<StringRef> Axes::getNames() const {
  return llvm::map_to_vector(
      names, [](const Cursor &name) { return name.peek().drop_front(); });
}

std::optional<Level> Parser::parseLevel() {
  std::optional<Level> level = symbolizeLevel(cursor.peek());
  if (level)
    cursor.take();
  return level;
}

Axes Parser::parseAxes() {
  Axes axes;
  auto addAxis = [&] {
    if (axes.names.size() == kMaxAxes)
      fail(cursor, "this has more than " + Twine(kMaxAxes) + " axes");
    axes.names.push_back(cursor);
    if (StringRef name = cursor.expectName('%'); scope->find(name))
      fail(axes.names.back(),
           "'" + name + "' is defined already; an axis needs a new name");
  };
  if (!isName(cursor.peek())) {
    parseList("(", [&] {
      addAxis();
      if (!cursor.accept("<"))
        cursor.failExpecting("'<' and a count, as in (%i < %N)");
      axes.counts.push_back(parseIndex());
    });
    return axes;
  }

  axes.element = cursor;
  cursor.take();
  Term array = lookUp(*axes.element);
  if (!array.getArray())
    fail(*axes.element, "expected an array, but this is " + array.describe());
  SmallVector<IndexExpr, 2> shape = getShapeAsWritten(array.getArray());
  size_t axis = 0;
  parseList("[", [&] {
    StringRef next = cursor.peekSecond();
    if (isName(cursor.peek()) && !scope->find(cursor.peek()) &&
        (next == "," || next == "]") && axis < shape.size()) {
      addAxis();
      axes.counts.push_back(shape[axis]);
    }
    while (!cursor.atEnd() && cursor.peek() != "," && !isClosing(cursor.peek()))
      cursor.skip();
    ++axis;
  });
  if (axis != shape.size())
    fail(*axes.element, "this has " + Twine(axis) + " indices, but needs " +
                            Twine(shape.size()));
  if (axes.names.empty())
    fail(*axes.element, "this needs an index with a new name, to run over");
  return axes;
}

void Parser::enterAxes(const Axes &axes, ValueRange indices) {
  for (auto [name, index] : llvm::zip(axes.names, indices))
    define(name, index);
  Cursor start = cursor;
  if (!cursor.accept("where"))
    return;
  SmallVector<IndexExpr, 2> conditions = parseConditions();
  moveTo(start);
  if (!builder.getBlock()->empty())
    calculator.fail("this 'where' can only compare indices, by <, <=, ==, >= "
                    "and >; test the rest with 'if' or '?'");
  if (!conditions.empty())
    WhereOp::create(builder, conditions);
}

/// A block, or after `%y[...]` what to store there.
Parser::Yield Parser::parseLoopBody(const Axes &axes) {
  if (!axes.element || !isAssignment(cursor.peek()))
    return parseBlock();
  Yield yield{cursor};
  Cursor text = *axes.element, after = text;
  after.take();
  after.skip();
  Assignee target = [&] {
    Restore resume(cursor, text.upTo(after));
    return parseAssignee();
  }();
  parseAssigned(target);
  return yield;
}

Terms Parser::parseParallel() {
  Cursor start = opStart;
  std::optional<Level> level = parseLevel();
  Axes axes = parseAxes();
  moveTo(start);
  Block *body = ParallelOp::create(builder, level, axes.getNames(), axes.counts)
                    .getBody();
  body->clear();
  Inside inside(*this, body);
  enterAxes(axes, body->getArguments());
  createYield(parseLoopBody(axes));
  return {};
}

SmallVector<Cursor> Parser::findVariables() {
  llvm::MapVector<StringRef, Cursor> found;
  if (cursor.peek() != "{")
    return {};
  // Statements stand directly in braces, unlike the `=` of `carry (...)`.
  std::string open;
  SmallVector<Cursor> targets;
  Cursor each = cursor;
  StringRef previous;
  do {
    Cursor place = each;
    StringRef token = each.take();
    if (isOpening(token)) {
      open.push_back(token.front());
    } else if (isClosing(token)) {
      open.pop_back();
    } else if (open.back() == '{' && isName(token)) {
      if (previous != ",")
        targets.clear();
      if (each.peek() != "[" && scope->findAssignable(token))
        targets.push_back(place);
    } else if (open.back() == '{' && isAssignment(token)) {
      for (const Cursor &name : targets)
        found.insert({name.peek(), name});
    } else if (open.back() == '{' && isWord(token) &&
               !llvm::is_contained({"edge", "drop", "where"}, token)) {
      targets.clear();
    }
    previous = token;
  } while (!open.empty() && !each.atEnd());
  return llvm::to_vector(found.values());
}

Term Parser::keepType(const Term &term, TermType type, const Cursor &name) {
  TermType given = calculator.typeOf(term);
  if (given != type && !term.as<Integer>() &&
      !(term.as<double>() && isa<FloatType>(type.scalar)) &&
      !calculator.holds(type, given))
    calculator.fail("'" + name.peek() + "' is " + type.str() +
                    " before the loop, but " + given.str() +
                    " in it; give it that type from the start, as in " +
                    given.str() + "(0)");
  return given == type && term.as<Value>() ? term
                                           : calculator.convert(term, type);
}

/// Whether a loop adds loaded numbers or an axis to the index that it carries
/// in `carried`, on some way to `next`.
static bool sumsInto(Value carried, Value next) {
  DenseSet<Value> derived = {carried}, grown;
  auto follow = [&](ValueRange from, ValueRange to) {
    for (DenseSet<Value> *set : {&derived, &grown})
      if (llvm::any_of(from, [&](Value v) { return set->contains(v); }))
        for (Value result : to)
          if (result.getType().isIndex())
            set->insert(result);
  };
  auto isTerm = [](Value value) {
    auto axis = dyn_cast<BlockArgument>(value);
    auto loaded = value.getDefiningOp<CastOp>();
    return (loaded && !loaded.getValue().getType().isInteger(1)) ||
           (axis && !getName(axis).empty() &&
            !isa<KernelOp, FuncOp>(axis.getOwner()->getParentOp()));
  };
  carried.getParentBlock()->walk<WalkOrder::PreOrder>([&](Operation *op) {
    if (auto loop = dyn_cast<LoopOp>(op)) {
      for (auto [from, to] : llvm::zip(loop.getInitial(), loop.getCarried()))
        follow(from, to);
    } else if (op->hasTrait<OpTrait::IsTerminator>()) {
      for (auto [from, to] :
           llvm::zip(op->getOperands(), op->getParentOp()->getResults()))
        follow(from, to);
    } else if (isa<IndexOp, arith::SelectOp>(op)) {
      follow(op->getOperands(), op->getResults());
    }
    if (auto index = dyn_cast<IndexOp>(op)) {
      IndexExpr sum = getFormulasAsWritten(index).indices.front();
      auto adds = [&](Value v) {
        return derived.contains(v) && sum.getFactor(Atom(v)) != 0;
      };
      if (llvm::any_of(op->getOperands(), adds) &&
          llvm::any_of(op->getOperands(), isTerm))
        grown.insert(index);
    }
  });
  return grown.contains(next);
}

/// A loop carries the values of its `carry`, then the variables that its body
/// assigns, and last the condition of its `while` unless that is one of them.
Terms Parser::parseLoop() {
  Cursor start = opStart;
  Axes axes = parseAxes();
  if (axes.names.empty())
    fail(start, "a loop needs an axis");
  SmallVector<Cursor> names;
  Terms carried;
  if (cursor.accept("carry"))
    parseList("(", [&] {
      names.push_back(cursor);
      cursor.expectName('%');
      cursor.expect("=");
      carried.push_back(parseExpression());
    });
  size_t stated = names.size();
  std::optional<Cursor> condition;
  if (cursor.accept("while")) {
    condition = cursor;
    cursor.skip();
  }
  NamedAttrList attributes;
  if (cursor.accept("unrolled"))
    attributes.set("unrolled", builder.getUnitAttr());
  if (cursor.accept("fold"))
    attributes.set("fold", builder.getStringAttr(cursor.expectWord("a fold")));
  if (cursor.accept("unroll"))
    attributes.set("unroll", builder.getI64IntegerAttr(cursor.expectInteger()));
  if (cursor.accept("roll"))
    attributes.set("roll", builder.getUnitAttr());
  if (cursor.peek() == "where")
    fail(cursor, "a loop has no 'where'; put its body in an 'if'");
  for (const Cursor &name : findVariables()) {
    names.push_back(name);
    carried.push_back(scope->find(name.peek())->term);
  }

  auto bind = [&](const Terms &terms) {
    for (auto [i, name] : llvm::enumerate(names)) {
      const Binding *outer = i < stated ? nullptr : scope->find(name.peek());
      Binding binding{terms[i], outer ? outer->definition : name, i < stated};
      if (!scope->names.insert({name.peek(), binding}).second)
        fail(name, "'" + name.peek() + "' is named twice");
    }
  };
  auto test = [&](const Terms &terms) {
    Inside inside(*this, nullptr);
    bind(terms);
    Restore resume(cursor, *condition);
    Terms tests = parseArguments();
    moveTo(*condition);
    return tests;
  };

  SmallVector<TermType> types;
  for (auto [name, term] : llvm::zip(names, carried)) {
    if (!term.isNumber())
      fail(name, "a loop can only carry numbers");
    types.push_back(calculator.typeOf(term));
  }
  moveTo(start);
  SmallVector<Value> initial = calculator.flatten(carried);
  SmallVector<int64_t> flags;
  bool addsFlag = false;
  if (condition) {
    Cursor each = *condition;
    for (each.take(); isName(each.peek()); each.accept(",")) {
      StringRef flag = each.take();
      const auto *name = llvm::find_if(
          names, [&](const Cursor &known) { return known.peek() == flag; });
      addsFlag |= name == names.end();
      flags.push_back(std::ssize(
          calculator.flatten(ArrayRef(calculator.gather(types, initial))
                                 .take_front(name - names.begin()))));
    }
    addsFlag |= each.peek() != ")" || flags.empty();
    if (addsFlag) {
      flags = {std::ssize(initial)};
      initial.push_back(
          calculator.toFlag(makeList(test(calculator.gather(types, initial)))));
    }
    attributes.set("flags", builder.getDenseI64ArrayAttr(flags));
  }

  SmallVector<Value> indices;
  std::function<SmallVector<Value>(ValueRange)> nest = [&](ValueRange values) {
    if (size_t axis = indices.size(); axis < axes.names.size()) {
      moveTo(start);
      auto loop = LoopOp::create(builder, axes.getNames()[axis],
                                 axes.counts[axis], values);
      for (NamedAttribute attribute : attributes)
        loop->setAttr(attribute.getName(), attribute.getValue());
      loop.getBody()->clear();
      Inside inside(*this, loop.getBody());
      indices.push_back(loop.getIndex());
      SmallVector<Value> next = nest(loop.getCarried());
      YieldOp::create(builder, next);
      return SmallVector<Value>(loop.getResults());
    }
    bind(calculator.gather(types, values));
    enterAxes(axes, indices);
    auto [place, next] = parseLoopBody(axes);
    if (next.size() != stated)
      fail(place, "this body must yield " + Twine(stated) + " values here");
    moveTo(place);
    for (auto [i, name] : llvm::enumerate(names)) {
      if (i >= stated)
        next.push_back(scope->find(name.peek())->term);
      next[i] = calculator.name(keepType(next[i], types[i], name));
      if (carried[i].as<Integer>() &&
          sumsInto(calculator.toValue(calculator.gather(types, values)[i]),
                   calculator.toValue(next[i])))
        calculator.fail(
            "'" + name.peek() +
            "' starts as an index, which on a GPU has 32 bits; start a sum as "
            "i64(0), or as index(0) if it stays below 2^30");
    }
    SmallVector<Value> yielded = calculator.flatten(next);
    if (addsFlag)
      yielded.push_back(calculator.toFlag(makeList(test(next))));
    return yielded;
  };
  Terms results = calculator.gather(types, nest(initial));
  for (size_t i = stated; i < names.size(); ++i)
    assign(names[i], results[i]);
  return {results.begin(), results.begin() + static_cast<ptrdiff_t>(stated)};
}

} // namespace dspk::compiler
