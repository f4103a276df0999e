// The syntax of kernels: their generic types, signatures and fast cases.

#include "dialect/syntax/Parser.h"

namespace dspk::compiler {

/// The times that one kernel is parsed, for all its choices of types.
static constexpr size_t kMaxInstances = 256;

Type Parameter::getIrType() const {
  if (!type || (shape ? !access : type->isComplex))
    return {};
  if (!shape)
    return type->scalar;
  return ArrayType::get(type->scalar.getContext(), type->scalar,
                        type->isComplex, shape->indices.size(), *access,
                        unitAxis, alignment);
}

void Parser::parseTunable(const Declaration &declaration) {
  SmallVector<int64_t> candidates;
  parseList("[", [&] { candidates.push_back(cursor.expectInteger()); });
  StringAttr doc = parseString(cursor, context);
  if (!cursor.atEnd())
    cursor.failExpecting("a declaration");
  moveTo(declaration.start);
  TunableOp::create(builder, declaration.name, candidates, doc);
}

Attribute Parser::parseDefault(Type type) {
  Cursor start = cursor;
  Term value = parseSum();
  if (isa<FloatType>(type) && value.isLiteral())
    return builder.getF64FloatAttr(toDouble(value));
  if (!value.as<Integer>())
    fail(start, isa<FloatType>(type) ? "a default must be a number"
                                     : "this default must be an integer");
  if (*value.as<Integer>() > INT64_MAX)
    fail(start, "a default must fit in i64");
  return builder.getI64IntegerAttr(static_cast<int64_t>(*value.as<Integer>()));
}

void Parser::parseParameter(Signature &signature) {
  Parameter &parameter = signature.parameters.emplace_back(Parameter{cursor});
  cursor.expectName('%');
  if (!cursor.accept(":"))
    return;
  if (isName(cursor.peek(), '@')) {
    parameter.type = {builder.getIndexType()};
    parameter.preset = FlatSymbolRefAttr::get(parseSymbol(cursor, context));
    return;
  }
  if (StringRef word = cursor.peek();
      word != "scratch" && symbolizeAccess(word))
    parameter.access = symbolizeAccess(cursor.take());
  if (cursor.peek() != "[")
    parameter.type = parseType();
  if (!parameter.access && cursor.peek() != "[") {
    if (cursor.accept("="))
      parameter.preset = parseDefault(parameter.type->scalar);
    return;
  }

  llvm::SaveAndRestore entered(scope, &signature.sizes);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToEnd(&signature.standIns);
  parameter.shape = Formulas{parseIndices()};
  if (!signature.standIns.empty())
    fail(parameter.name, "a shape takes sizes and integers, with +, -, *, "
                         "floordiv, ceildiv, mod, min and max");
  if (cursor.accept("unit"))
    parameter.unitAxis = static_cast<int>(cursor.expectInteger());
  if (cursor.accept("align"))
    parameter.alignment = cursor.expectInteger();
}

void Parser::parseSignature(Signature &signature) {
  signature.sizes.outer = scope;
  parseList("(", [&] { parseParameter(signature); });
}

/// A kernel without `real` computes in the float that it has, and one without
/// any in f64, which holds every integer of 32 bits.
static Type findDefaultFloat(const Signature &signature,
                             ArrayRef<ChoiceAttr> choices, Builder &builder) {
  llvm::SetVector<Type> types;
  for (const Parameter &parameter : signature.parameters)
    types.insert(parameter.type->scalar);
  Type real = RealType::get(builder.getContext());
  if (types.contains(real) ||
      llvm::any_of(types, [](Type t) { return t.isInteger(BitsType::kWidth); }))
    return real;
  if (types.contains(builder.getF64Type()))
    return builder.getF64Type();
  for (ChoiceAttr choice : choices)
    if (!choice.getChosen() &&
        llvm::any_of(choice.getTypes().getAsValueRange<TypeAttr>(),
                     llvm::IsaPred<FloatType>))
      return GenericType::get(builder.getContext(), choice.getTypeName());
  return types.contains(builder.getF32Type()) ? builder.getF32Type()
                                              : builder.getF64Type();
}

Block *Parser::declare(Operation *routine, Signature &signature) {
  Block *body = &routine->getRegion(0).emplaceBlock();
  auto add = [&](const Cursor &name, Type type) {
    define(name, Value(body->addArgument(type, name.locate())));
  };
  for (const Parameter &parameter : signature.parameters)
    add(parameter.name, parameter.getIrType());

  IRMapping sizes;
  SmallVector<StringRef> implied;
  for (const auto &[name, standIn] : signature.sizes.names) {
    if (!scope->names.contains(name)) {
      add(standIn.definition, builder.getIndexType());
      implied.push_back(name.drop_front());
    }
    Value size = *scope->find(name)->term.as<Value>();
    if (!size.getType().isIndex())
      fail(standIn.definition,
           "'" + name + "' stands in a shape, so must be an index");
    sizes.map(*standIn.term.as<Value>(), size);
  }

  SmallVector<Value> values(body->getArguments());
  SmallVector<Attribute> parameters;
  for (const Parameter &parameter : signature.parameters) {
    Formulas shape =
        parameter.shape.value_or(Formulas()).map([&](const IndexExpr &size) {
          return size.remap(sizes);
        });
    parameters.push_back(ParameterAttr::get(
        context, parameter.name.peek().drop_front(),
        encodeFormulas(context, shape, values), parameter.preset));
  }
  routine->setAttr("parameters", builder.getArrayAttr(parameters));
  routine->setAttr("sizes", builder.getStrArrayAttr(implied));

  calculator.defaultFloat = findDefaultFloat(signature, choices, builder);
  return body;
}

/// name `(` %array `:` axis, %size `=` value, ... `)`
FastAttr Parser::parseFastCase() {
  StringRef name = cursor.expectWord("the name of a fast case");
  NamedAttrList values;
  parseList("(", [&] {
    Cursor start = cursor;
    StringRef argument = cursor.expectName('%').drop_front();
    if (!cursor.accept("="))
      cursor.expect(":");
    if (values.set(argument, builder.getI64IntegerAttr(cursor.expectInteger())))
      fail(start, "named twice");
  });
  return FastAttr::get(context, name, values.getDictionary(context));
}

void Parser::buildKernel(const Declaration &declaration, Cursor text) {
  cursor = text;
  calls = ops = 0;
  calculator.defaultFloat = RealType::get(context);
  Inside inside(*this, nullptr);
  Signature signature;
  parseSignature(signature);
  for (const Parameter &parameter : signature.parameters)
    if (!parameter.getIrType())
      fail(parameter.name,
           !parameter.type ? "a kernel's parameter needs a type, as in "
                             "%x: in real[%N] or %gain: real"
           : parameter.shape
               ? "an array must be in, out or inout"
               : "a kernel takes a complex number as two parameters, or in an "
                 "array of no axes");

  bool isPlain = cursor.accept("plain");
  SmallVector<Attribute> cases;
  while (cursor.accept("fast"))
    cases.push_back(parseFastCase());

  // A kernel is only added whole, since it may have to be parsed again.
  OpBuilder detached(context);
  ArrayAttr none = builder.getArrayAttr({});
  OwningOpRef<KernelOp> kernel = KernelOp::create(
      detached, declaration.start.locate(), declaration.name, none, none,
      builder.getArrayAttr(
          SmallVector<Attribute>(choices.begin(), choices.end())),
      builder.getArrayAttr(cases), isPlain);
  builder.setInsertionPointToEnd(declare(*kernel, signature));
  createYield(parseBlock());
  if (!cursor.atEnd())
    cursor.failExpecting("a declaration");
  module.push_back(kernel.release());
}

/// type `|` type ..., and in the printed form `=` the one that is chosen.
ChoiceAttr Parser::parseChoice(StringRef name) {
  auto parseOption = [&]() -> Type {
    TermType type = parseType();
    return type.isComplex ? ComplexType::get(type.scalar) : type.scalar;
  };
  SmallVector<Type> options;
  do
    options.push_back(parseOption());
  while (cursor.accept("|"));
  return ChoiceAttr::get(context, name, builder.getTypeArrayAttr(options),
                         cursor.accept("=") ? parseOption() : Type());
}

bool Parser::parseGenerics(const Bindings *arguments) {
  bool isComplete = true;
  llvm::StringSet<> declared;
  auto parseGeneric = [&] {
    StringRef name = cursor.expectWord("the name of a generic type");
    declared.insert(name);
    ChoiceAttr choice = cursor.accept(":") ? parseChoice(name) : ChoiceAttr();
    if (arguments && arguments->contains(name))
      scope->names.insert(*arguments->find(name));
    else if (choice)
      choices.push_back(choice);
    else if (arguments)
      calculator.fail("this gives no '" + name + "'");
    else
      isComplete = false;
  };
  if (cursor.peek() == "<")
    parseList("<", parseGeneric);
  if (arguments)
    for (const auto &[name, binding] : *arguments)
      if (!declared.contains(name))
        fail(binding.definition, "the kernel takes no '" + name + "'");
  return isComplete;
}

/// `<` name `=` a function, a type or a literal, ... `>`
Bindings Parser::parseTemplateArguments() {
  Block unused;
  Inside inside(*this, &unused);
  parseList("<", [&] {
    Cursor name = cursor;
    cursor.expectWord("the name of a generic parameter");
    cursor.expect("=");
    Term argument =
        isAtLambda() ? parseLambda(/*endsAtAngle=*/true) : parseSum();
    if (!unused.empty())
      fail(name, "this must be a function, a type or a literal");
    define(name, argument);
  });
  return inside.scope.names;
}

void Parser::parseKernel(const Declaration &declaration) {
  std::optional<Bindings> arguments;
  llvm::SaveAndRestore outermost(caller);
  if (cursor.accept("=")) {
    Cursor start = cursor;
    StringRef name = parseSymbol(cursor, context);
    const Declaration *original =
        declarations.find(Declaration::Kind::Kernel, name);
    if (!original || original->text.peek() != "<")
      fail(start, "there is no kernel @" + name + " with generic parameters");
    noteReference(start, original->definition, Term::Callable());
    arguments = parseTemplateArguments();
    if (!cursor.atEnd())
      cursor.failExpecting("a declaration");
    caller = moveTo(start);
    cursor = original->text;
  }
  if (!parseGenerics(arguments ? &*arguments : nullptr))
    return;

  // Depth first, so that the instances come in the order of their options.
  Cursor text = cursor;
  std::vector<SmallVector<ChoiceAttr>> pending = {choices};
  for (size_t instances = 1; !pending.empty();) {
    choices = std::move(pending.back());
    pending.pop_back();
    try {
      buildKernel(declaration, text);
    } catch (const NeedsChoice &need) {
      auto *open = llvm::find_if(choices, [&](ChoiceAttr choice) {
        return choice.getTypeName() == need.name && !choice.getChosen();
      });
      if (open == choices.end())
        throw SyntaxError{need.location,
                          "the type '" + need.name.str() + "' is unknown"};
      auto listed = open->getTypes().getAsValueRange<TypeAttr>();
      llvm::SetVector<Type> options(listed.begin(), listed.end());
      if ((instances += options.size() - 1) > kMaxInstances)
        fail(declaration.start, "this kernel has more than " +
                                    Twine(kMaxInstances) +
                                    " combinations of types");
      for (Type option : llvm::reverse(options)) {
        *open = ChoiceAttr::get(context, need.name, open->getTypes(), option);
        pending.push_back(choices);
      }
    } catch (SyntaxError &error) {
      for (ChoiceAttr choice : choices)
        if (choice.getChosen() && !error.message.empty())
          error.message +=
              llvm::formatv(" (with {0} = {1})", choice.getTypeName(),
                            getScalarTypeName(choice.getChosen()));
      throw;
    }
  }
}

} // namespace dspk::compiler
