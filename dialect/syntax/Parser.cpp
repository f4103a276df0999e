// What all parts of the parser share: names, types and places.

#include "dialect/syntax/Parser.h"

#include "dialect/syntax/UpstreamParser.h"

namespace dspk::compiler {

/// The ops of a kernel with its calls written out. More take minutes to
/// compile.
static constexpr size_t kMaxOps = 1 << 16;
/// Building an op takes as long as reading this many bytes.
static constexpr int64_t kBytesPerOp = 128;

const Binding *Scope::find(StringRef name) const {
  const auto *found = names.find(name);
  return found != names.end() ? &found->second
         : outer              ? outer->find(name)
                              : nullptr;
}

const Binding *Scope::findAssignable(StringRef name) const {
  if (const auto *found = names.find(name); found != names.end())
    return found->second.isFixed ? nullptr : &found->second;
  return kind == Kind::Branch ? outer->findAssignable(name) : nullptr;
}

Parser::Nested::Nested(Parser &parser) : parser(parser) {
  if (parser.depth == kMaxNesting)
    parser.cursor.fail("brackets and calls nest deeper than " +
                       Twine(kMaxNesting) + " levels");
  ++parser.depth;
}

Parser::Inside::Inside(Parser &parser, Block *block, Scope::Kind kind)
    : scope{kind, parser.scope}, nested(parser), insertion(parser.builder),
      entered(parser.scope, &scope) {
  if (block)
    parser.builder.setInsertionPointToEnd(block);
}

Parser::Parser(const Declarations &declarations, ModuleOp module,
               std::vector<Reference> *references)
    : declarations(declarations), module(module), context(module.getContext()),
      references(references), calculator(context), builder(calculator.builder) {
  builder.setListener(this);
}

void Parser::parseDeclaration(const Declaration &declaration) {
  using enum Declaration::Kind;
  if (declaration.isImported &&
      (declaration.kind == Kernel || declaration.kind == Example))
    return;
  cursor = declaration.text;
  choices.clear();
  calculator.defaultFloat = RealType::get(context);
  calls = ops = 0;
  Inside file(*this, module.getBody());
  switch (declaration.kind) {
  case Kernel:
    return parseKernel(declaration);
  case Function:
    return parseFunction(declaration);
  case Tunable:
    return parseTunable(declaration);
  case Example:
    return parseExample(declaration);
  }
}

Location Parser::moveTo(const Cursor &place) {
  Location location = place.locate();
  builder.setLoc(caller ? CallSiteLoc::get(location, *caller) : location);
  size_t added = std::exchange(uncountedOps, 0);
  place.spend(kBytesPerOp * static_cast<int64_t>(added));
  if ((ops += added) > kMaxOps)
    calculator.fail("this takes its kernel past " + Twine(kMaxOps) + " ops");
  return builder.getLoc();
}

void Parser::fail(const Cursor &place, const Twine &message) {
  moveTo(place);
  calculator.fail(message);
}

void Parser::parseList(StringRef open, function_ref<void()> parseItem) {
  StringRef close = open == "(" ? ")" : open == "[" ? "]" : ">";
  Nested nested(*this);
  cursor.expect(open);
  if (cursor.accept(close))
    return;
  do
    parseItem();
  while (cursor.accept(","));
  if (!cursor.acceptPrefix(close))
    cursor.failExpecting("',' or '" + close + "'");
}

void Parser::noteReference(const Cursor &place, const Cursor &definition,
                           const Term &term) {
  if (references && referenced.insert(place.place()).second)
    references->push_back({place.locate(), definition.locate(),
                           place.peek().size(), term.describe()});
}

Term Parser::lookUp(const Cursor &place) {
  StringRef name = place.peek();
  name.consume_back("#0");
  if (const Binding *binding = scope->find(name)) {
    noteReference(place, binding->definition, binding->term);
    return binding->term;
  }
  if (scope->kind == Scope::Kind::Shapes) {
    if (name.contains('-'))
      fail(place,
           "'" + name + "' reads as one name; a subtraction needs spaces");
    define(place, Value(builder.getBlock()->addArgument(builder.getIndexType(),
                                                        place.locate())));
    return scope->find(name)->term;
  }
  fail(place, "'" + name + "' is not defined here" +
                  (name.contains('-')
                       ? "; a name may hold '-', so a subtraction needs spaces"
                       : "; a name lasts from its definition to the end of its "
                         "braces"));
}

void Parser::define(const Cursor &place, const Term &term, bool isFixed) {
  if (!scope->names.insert({place.peek(), {term, place, isFixed}}).second)
    fail(place, "'" + place.peek() + "' is named twice");
  if (scope->kind != Scope::Kind::Shapes)
    noteReference(place, place, term);
}

void Parser::assign(const Cursor &place, const Term &term) {
  StringRef name = place.peek();
  const Binding *known = scope->find(name);
  if (!known)
    return define(place, term, /*isFixed=*/false);
  if (known->isFixed)
    fail(place, "'" + name +
                    "' is a parameter, a size or an axis, and cannot be "
                    "assigned; choose another name");
  if (!scope->findAssignable(name))
    fail(place, "'" + name +
                    "' is defined outside this body, and only 'dspk.loop' and "
                    "'if' carry an assignment out; choose another name, or "
                    "fold with 'sum' or 'dspk.accumulate'");
  Binding updated{term, known->definition};
  noteReference(place, updated.definition, term);
  scope->names.insert_or_assign(name, updated);
}

std::optional<TermType> Parser::findType(StringRef name) {
  if (const Binding *binding = scope->find(name))
    if (const auto *type = binding->term.as<TermType>())
      return *type;
  for (ChoiceAttr choice : choices) {
    if (choice.getTypeName() != name)
      continue;
    if (auto complex = dyn_cast_if_present<ComplexType>(choice.getChosen()))
      return TermType{complex.getElementType(), /*isComplex=*/true};
    if (choice.getChosen())
      return TermType{choice.getChosen()};
    // The IR has no type that is one value or two.
    if (llvm::any_of(choice.getTypes().getAsValueRange<TypeAttr>(),
                     llvm::IsaPred<ComplexType>))
      throw NeedsChoice{name, builder.getLoc()};
    return TermType{GenericType::get(context, name)};
  }
  if (name == "complex")
    return TermType{RealType::get(context), /*isComplex=*/true};
  if (Type type = findScalarType(name, context))
    return TermType{type};
  return std::nullopt;
}

TermType Parser::parseType() {
  Cursor start = cursor;
  if (cursor.peek().starts_with("!") ||
      (cursor.peek() == "vector" && cursor.peekSecond() == "<")) {
    Type type = parseUpstreamType(cursor, context);
    auto generic = dyn_cast<GenericType>(type);
    return generic ? findType(generic.getTypeName()).value_or(TermType{type})
                   : TermType{type};
  }
  if (isName(cursor.peek()) ||
      (cursor.peek() == "typeof" && cursor.peekSecond() == "(" &&
       !findType("typeof"))) {
    Term term = parsePrimary();
    if (!term.as<TermType>())
      fail(start, "expected a type, but this is " + term.describe());
    return *term.as<TermType>();
  }
  StringRef name = cursor.expectWord("a type");
  if (name == "complex" && cursor.accept("<")) {
    Nested nested(*this);
    Type part = parseScalarType();
    if (!isa<FloatType>(part))
      fail(start, "this needs real, f32 or f64 as a complex number's parts");
    if (!cursor.acceptPrefix(">"))
      cursor.failExpecting("'>'");
    return {part, /*isComplex=*/true};
  }
  // In a function, an unknown name is a generic type of the kernel that calls.
  return findType(name).value_or(TermType{GenericType::get(context, name)});
}

Type Parser::parseScalarType() {
  Cursor start = cursor;
  TermType type = parseType();
  if (type.isComplex)
    fail(start, "expected a type that is not complex");
  return type.scalar;
}

} // namespace dspk::compiler
