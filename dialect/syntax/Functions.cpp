// The syntax of functions, and what a call does.

#include "dialect/syntax/Parser.h"

#include "llvm/ADT/ScopeExit.h"

namespace dspk::compiler {

/// Calls that one kernel may make. A few nested functions that each call the
/// next twice would otherwise fill the memory.
static constexpr size_t kMaxCalls = 4096;

/// (`->` types)? (`identity` `(` values `)` `commutative`?)?
Traits Parser::parseTraits() {
  Traits traits;
  if (cursor.accept("->")) {
    traits.results.emplace();
    do
      traits.results->push_back(parseType());
    while (cursor.accept(","));
  }
  if (cursor.accept("identity")) {
    traits.identity = cursor;
    cursor.skip();
    traits.commutes = cursor.accept("commutative");
  }
  return traits;
}

Terms Parser::parseFunctionBody(const Traits &traits) {
  Yield yield{cursor};
  if (cursor.accept("="))
    yield.terms = parseExpressions();
  else if (cursor.peek() == "{")
    yield = parseBlock();
  else
    cursor.failExpecting("'=' or '{'");
  if (!cursor.atEnd())
    cursor.failExpecting("an operator or a declaration");
  moveTo(yield.place);
  if (!traits.results)
    return yield.terms;
  if (yield.terms.size() != traits.results->size())
    calculator.fail("this gives " + Twine(yield.terms.size()) +
                    " values, but its function returns " +
                    Twine(traits.results->size()));
  for (auto [term, type] : llvm::zip(yield.terms, *traits.results))
    term = calculator.convert(term, type);
  return yield.terms;
}

/// Only a function whose parameters all have types can be checked without a
/// call. It becomes an op for the verifier, which no kernel refers to.
void Parser::parseFunction(const Declaration &declaration) try {
  Inside inside(*this, nullptr);
  Signature signature;
  parseSignature(signature);
  if (!llvm::all_of(signature.parameters, std::mem_fn(&Parameter::getIrType)))
    return;

  OpBuilder detached(context);
  ArrayAttr none = builder.getArrayAttr({});
  OwningOpRef<FuncOp> function = FuncOp::create(
      detached, declaration.start.locate(), declaration.name, none, none);
  builder.setInsertionPointToEnd(declare(*function, signature));
  for (const Parameter &parameter : signature.parameters)
    scope->names.find(parameter.name.peek())->second.isFixed = false;
  active.push_back(declaration.text.place());
  llvm::scope_exit leave([&] { active.pop_back(); });
  Terms results = parseFunctionBody(parseTraits());
  if (!llvm::all_of(results, std::mem_fn(&Term::isNumber)))
    return;
  YieldOp::create(builder, calculator.flatten(results));
  module.push_back(function.release());
} catch (const NeedsChoice &) {
  // It computes with a generic type, which only its callers know.
}

Term Parser::parseFunctionName() {
  Cursor start = cursor;
  StringRef name = parseSymbol(cursor, context);
  const Declaration *found =
      declarations.find(Declaration::Kind::Function, name);
  if (!found)
    fail(start, "this names @" + name + ", which is no dspk.func");
  Term function = std::make_shared<const Function>(
      Function{Function::Kind::Declared, start.peek(), found->text});
  noteReference(start, found->definition, function);
  return function;
}

bool Parser::isAtLambda() {
  Cursor ahead = cursor;
  if (!ahead.accept("(") || (ahead.peek() != ")" && !isName(ahead.peek())))
    return false;
  if (StringRef next = ahead.peekSecond();
      ahead.peek() != ")" && next != "," && next != ")" && next != ":")
    return false;
  ahead = cursor;
  ahead.skip();
  return ahead.peek() == "->";
}

/// `(` parameters `)` `->` and then a block, or an expression. Nothing is built
/// yet, so an expression's end is found from its brackets and its line alone.
Term Parser::parseLambda(bool endsAtAngle) {
  Cursor start = cursor;
  cursor.skip();
  cursor.expect("->");
  bool isBlock = cursor.peek() == "{";
  auto ends = [&](StringRef next) {
    return next.empty() || next == "," || isClosing(next) ||
           (endsAtAngle && next == ">");
  };
  if (ends(cursor.peek()))
    cursor.failExpecting("the function's body");
  do
    cursor.skip();
  while (!isBlock && !cursor.startsLine() && !ends(cursor.peek()));

  Function lambda{Function::Kind::Lambda, "this function", start.upTo(cursor)};
  for (Cursor each = lambda.text; !each.atEnd(); each.take())
    if (const Binding *binding = scope->find(each.peek()))
      lambda.captured.insert({each.peek(), *binding});
  for (const Binding &binding : lambda.captured.values())
    if (const auto *inner = binding.term.as<Term::Callable>())
      lambda.depth = std::max(lambda.depth, (*inner)->depth);
  if (++lambda.depth > kMaxNesting)
    fail(start, "functions nest deeper than " + Twine(kMaxNesting) + " levels");
  return std::make_shared<const Function>(std::move(lambda));
}

Terms Parser::parseArguments() {
  Terms arguments;
  parseList("(", [&] {
    llvm::append_range(arguments, parseExpression().getItems());
  });
  return arguments;
}

/// Whether a parameter takes an array. Who may write it is checked at the
/// store.
static bool accepts(const Parameter &parameter, ArrayType array) {
  return array.getRank() == parameter.shape->indices.size() &&
         (!parameter.type ||
          *parameter.type == TermType{array.getElement(), array.getComplex()});
}

void Parser::bindArguments(const Function &function, Signature &signature,
                           const Terms &arguments, const Cursor &place) {
  if (arguments.size() != signature.parameters.size())
    fail(place, "this passes " + Twine(arguments.size()) + " arguments, but " +
                    function.name + " takes " +
                    Twine(signature.parameters.size()));
  moveTo(place);
  for (auto [parameter, argument] :
       llvm::zip(signature.parameters, arguments)) {
    Value array = argument.getArray();
    if (parameter.shape ? !array || !accepts(parameter, getArrayType(array))
                        : parameter.type && !argument.isNumber())
      calculator.fail("this passes the wrong type for " +
                      parameter.name.peek() + " of " + function.name + ": " +
                      argument.describe());
    bool converts = parameter.type && !parameter.shape;
    define(parameter.name,
           calculator.name(converts
                               ? calculator.convert(argument, *parameter.type)
                               : argument),
           /*isFixed=*/false);
  }
  // A size takes the length of the first axis that it names alone.
  for (auto [parameter, argument] : llvm::zip(signature.parameters, arguments))
    if (parameter.shape)
      for (auto [wanted, given] :
           llvm::zip(parameter.shape->indices,
                     getShapeAsWritten(argument.getArray())))
        for (const auto &[name, size] : signature.sizes.names)
          if (wanted.getValue() == *size.term.as<Value>() &&
              !scope->names.contains(name))
            define(size.definition, calculator.name(given));
}

Terms Parser::expand(const Function &function, const Terms &arguments,
                     const Cursor &place) {
  // A function that is passed to itself may well end, as in @map(@map(...)).
  if (function.kind == Function::Kind::Declared &&
      llvm::is_contained(active, function.text.place()) &&
      llvm::none_of(arguments,
                    [](const Term &t) { return t.as<Term::Callable>(); }))
    fail(place, "this call is recursive, but functions are always inlined");
  if (++calls > kMaxCalls)
    fail(place, "this is one of more than " + Twine(kMaxCalls) +
                    " calls in its kernel");
  active.push_back(function.text.place());
  llvm::scope_exit leave([&] { active.pop_back(); });

  Restore resume(cursor, function.text);
  llvm::SaveAndRestore afresh(expressionDepth, 0U);
  Scope nothing, captured{.names = function.captured};
  llvm::SaveAndRestore hidden(scope, &nothing);
  Signature signature;
  parseSignature(signature);
  scope = &captured;
  Inside inside(*this, nullptr);
  bindArguments(function, signature, arguments, place);

  llvm::SaveAndRestore<std::optional<Location>> called(caller, moveTo(place));
  if (function.kind == Function::Kind::Declared)
    return parseFunctionBody(parseTraits());
  cursor.expect("->");
  Terms results =
      cursor.peek() == "{" ? parseBlock().terms : parseExpression().getItems();
  if (!cursor.atEnd())
    cursor.failExpecting("an operator, or the end of this function's line");
  return results;
}

Term Parser::call(const Term &callee, const Terms &arguments,
                  const Cursor &place) {
  moveTo(place);
  if (const auto *type = callee.as<TermType>()) {
    if (type->isComplex && arguments.size() == 2) {
      Term number = calculator.makeComplex(arguments[0], arguments[1]);
      return place.peek() == "complex" && place.peekSecond() != "<"
                 ? number
                 : calculator.cast(number, *type);
    }
    if (arguments.size() != 1)
      calculator.fail("a conversion takes one number");
    Term converted = calculator.cast(arguments.front(), *type);
    converted.width = Term::Width::Stated;
    return converted;
  }
  const auto *function = callee.as<Term::Callable>();
  if (!function)
    calculator.fail("this is " + callee.describe() +
                    ", and cannot be called; " +
                    (callee.getArray() ? "a subscript stands in [...]"
                                       : "a product needs its '*'"));
  StringRef name = (*function)->name;
  if ((*function)->kind != Function::Kind::Builtin)
    return makeList(expand(**function, arguments, place));
  if (name == "scan" || name == "exclusive_scan")
    return createScan(arguments, name != "scan");
  if (name != "identity")
    return calculator.callBuiltin(name, arguments);
  if (arguments.size() < 2)
    calculator.fail("identity takes a fold and the types of its terms");
  SmallVector<TermType> types;
  for (const Term &like : llvm::drop_begin(arguments))
    types.push_back(*calculator.callBuiltin("typeof", like).as<TermType>());
  return makeList(getIdentity(arguments.front(), types));
}

} // namespace dspk::compiler
