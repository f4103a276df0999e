// Which type a result has, and how a term takes another type or form. The rules
// are NumPy's wherever the language has NumPy's types.

#include "dialect/syntax/Calculator.h"

namespace dspk::compiler {

double toDouble(const Term &literal) {
  const auto *integer = literal.as<Integer>();
  return integer ? static_cast<double>(*integer) : *literal.as<double>();
}

Type getIntegerLike(Type type, bool isUnsigned) {
  return IntegerType::get(
      type.getContext(), getKeyType(type).getIntOrFloatBitWidth(),
      isUnsigned ? IntegerType::Unsigned : IntegerType::Signless);
}

/// The fewest and the most bits that an integer type may turn out to have.
static std::pair<unsigned, unsigned> getBitRange(Type type) {
  if (type.isIndex() || type.isInteger(BitsType::kWidth))
    return {32, 64};
  return {type.getIntOrFloatBitWidth(), type.getIntOrFloatBitWidth()};
}

/// Whether every value of the integer type `narrow` is one of `wide`.
static bool holdsIntegers(Type wide, Type narrow) {
  if (wide == narrow || narrow.isInteger(1))
    return true;
  if (wide.isInteger(1) ||
      (wide.isUnsignedInteger() && !narrow.isUnsignedInteger()))
    return false;
  bool gainsSign = narrow.isUnsignedInteger() && !wide.isUnsignedInteger();
  return getBitRange(narrow).second + gainsSign <= getBitRange(wide).first;
}

Type Calculator::getConcrete(Type type) {
  if (auto generic = dyn_cast<GenericType>(type))
    throw NeedsChoice{generic.getTypeName(), builder.getLoc()};
  if (!isa<FloatType, IntegerType, IndexType>(type))
    fail("cannot compute with " + getScalarTypeName(type));
  return type;
}

TermType Calculator::typeOf(const Term &number) {
  if (!number.isNumber())
    fail("expected a number, but this is " + number.describe() +
         (number.getArray() ? "; load an element, as in %x[%i]" : ""));
  if (const auto *value = number.as<Value>())
    return {value->getType()};
  if (const auto *complex = number.as<Complex>())
    return {joinAsFloat(complex->parts), /*isComplex=*/true};
  if (number.as<double>())
    return {getConcrete(defaultFloat)};
  return {number.as<Conditions>() ? Type(builder.getI1Type())
                                  : builder.getIndexType()};
}

Type Calculator::joinScalars(Type lhs, Type rhs) {
  if (lhs == rhs)
    return lhs;
  bool leftFloat = isa<FloatType>(getConcrete(lhs)),
       rightFloat = isa<FloatType>(getConcrete(rhs));
  if (leftFloat != rightFloat)
    return leftFloat ? lhs : rhs;
  // `real` lies between f32 and f64.
  if (leftFloat)
    return lhs.isF64() || rhs.isF32() ? lhs : rhs;
  for (Type type :
       std::initializer_list<Type>{lhs, rhs, builder.getI16Type(),
                                   builder.getI32Type(), builder.getI64Type()})
    if (holdsIntegers(type, lhs) && holdsIntegers(type, rhs))
      return type;
  fail("no integer holds both " + getScalarTypeName(lhs) + " and " +
       getScalarTypeName(rhs) + "; convert one, as in i64(...)");
}

bool Calculator::holds(TermType wide, TermType narrow) {
  return wide.isComplex >= narrow.isComplex &&
         joinScalars(wide.scalar, narrow.scalar) == wide.scalar;
}

/// Whether `number` has no type of its own yet.
static bool isUntyped(const Term &number) {
  const auto *complex = number.as<Complex>();
  return complex ? llvm::all_of(complex->parts, isUntyped) : number.isLiteral();
}

TermType Calculator::join(const Term &lhs, const Term &rhs) {
  bool isComplex = lhs.as<Complex>() || rhs.as<Complex>();
  if (isComplex || lhs.as<double>() || rhs.as<double>())
    return {joinAsFloat({lhs, rhs}), isComplex};
  if (!lhs.as<Integer>() && !rhs.as<Integer>())
    return {joinScalars(typeOf(lhs).scalar, typeOf(rhs).scalar)};
  Type type = typeOf(lhs.as<Integer>() ? rhs : lhs).scalar;
  return {type.isInteger(1) ? builder.getIndexType() : type};
}

Type Calculator::joinAsFloat(ArrayRef<Term> numbers) {
  Type joined;
  for (const Term &number : numbers)
    if (!isUntyped(number))
      if (Type type = getConcrete(typeOf(number).scalar); isa<FloatType>(type))
        joined = joined ? joinScalars(joined, type) : type;
  return joined ? joined : getConcrete(defaultFloat);
}

Value Calculator::makeConstant(const Term &literal, Type type) {
  if (isa<FloatType>(getConcrete(type)))
    return arith::ConstantOp::create(
        builder, builder.getFloatAttr(type, toDouble(literal)));
  if (const auto *real = literal.as<double>()) {
    if (!(std::abs(*real) < 0x1p64))
      fail("no integer holds this number");
    return makeConstant(static_cast<Integer>(*real), type);
  }
  Integer value = *literal.as<Integer>();
  if (type.isIndex())
    return IndexOp::create(builder, toIndex(literal));
  unsigned bits = getBitRange(type).first;
  Integer least =
      type.isUnsignedInteger() || bits == 1 ? 0 : -(Integer{1} << (bits - 1));
  if (value < least || value >= least + (Integer{1} << bits))
    fail(llvm::formatv(
        "{0}{1} does not fit in {2}; compute in a wider type, as in i64(%v)",
        value < 0 ? "-" : "", static_cast<uint64_t>(value < 0 ? -value : value),
        getScalarTypeName(type)));
  Type signless = getIntegerLike(type, /*isUnsigned=*/false);
  APInt pattern(signless.getIntOrFloatBitWidth(), static_cast<uint64_t>(value),
                /*isSigned=*/value < 0, /*implicitTrunc=*/true);
  return toValue(Value(arith::ConstantOp::create(
                     builder, builder.getIntegerAttr(signless, pattern))),
                 type);
}

Term Calculator::cast(const Term &number, TermType type) {
  if (type.isComplex) {
    auto [re, im] = getParts(number);
    return Complex{{cast(re, {type.scalar}), cast(im, {type.scalar})}};
  }
  if (number.as<Complex>())
    fail("cannot make " + type.str() +
         " of a complex number; take re(...), im(...) or abs(...)");
  if (number.isLiteral())
    return makeConstant(number, type.scalar);
  if (typeOf(number) == type)
    return number;
  if (type.scalar.isInteger(1))
    fail("expected a condition, but this is " + number.describe() +
         "; compare it, as in %n != 0");
  if (type.scalar.isIndex() && number.width == Term::Width::Outgrown)
    fail("this index may have wrapped in the type of its operands; convert one "
         "first, as in index(%a) * %b, or write " +
         typeOf(number).str() + "(...) around it if that is meant");
  return Value(CastOp::create(builder, type.scalar, toValue(number)));
}

Term Calculator::convert(const Term &number, TermType type) {
  if (number.as<Complex>() || type.isComplex || number.as<Integer>() ||
      typeOf(number) == type || isa<FloatType>(type.scalar) ||
      !isa<FloatType>(getConcrete(typeOf(number).scalar)))
    return type.scalar.isIndex() && !number.as<Complex>() ? toIndex(number)
                                                          : cast(number, type);
  if (!isa<FloatType>(getConcrete(type.scalar)))
    fail("this would drop the fraction of " + number.describe() + "; write " +
         type.str() + "(...), perhaps around round(...) or floor(...)");
  return cast(number, type);
}

Term Calculator::name(const Term &term) {
  if (term.as<IndexExpr>() || term.as<Conditions>())
    return toValue(term);
  return term;
}

Value Calculator::toValue(const Term &number) {
  if (const auto *value = number.as<Value>())
    return *value;
  if (const auto *index = number.as<IndexExpr>()) {
    Value value = index->getValue();
    return value && value.getType().isIndex()
               ? value
               : IndexOp::create(builder, *index);
  }
  if (const auto *conditions = number.as<Conditions>())
    return TestOp::create(builder, conditions->all);
  return toValue(number, typeOf(number).scalar);
}

Value Calculator::toFlag(const Term &condition) {
  if (condition.isLiteral())
    fail("expected a condition, but this is a number; write true or false");
  return toValue(condition, builder.getI1Type());
}

IndexExpr Calculator::toIndex(const Term &number) {
  if (const auto *index = number.as<IndexExpr>())
    return *index;
  if (const auto *literal = number.as<Integer>()) {
    if (*literal > IndexExpr::kSaturated || *literal < -IndexExpr::kSaturated)
      fail("this index overflows 64 bits");
    return static_cast<int64_t>(*literal);
  }
  Type type = getElementTypeOrSelf(typeOf(number).scalar);
  if (type.isIndex() || type.isInteger(1))
    return Atom(toValue(number));
  if (isa<FloatType>(getConcrete(type)))
    fail("an index cannot be " + number.describe() +
         "; divide with floordiv or ceildiv, or convert with index(...)");
  return Atom(toValue(number, builder.getIndexType()));
}

SmallVector<IndexExpr, 2> Calculator::toConditions(const Term &condition) {
  if (const auto *conditions = condition.as<Conditions>())
    return conditions->all;
  Value flag = toFlag(condition);
  if (auto test = flag.getDefiningOp<TestOp>())
    return getFormulasAsWritten(test).conditions;
  // What `opposite` made of a flag says that the flag is 0.
  auto flip = flag.getDefiningOp<arith::XOrIOp>();
  bool isFlipped = flip && matchPattern(flip.getRhs(), m_One());
  IndexExpr gap = isFlipped ? IndexExpr(Atom(flip.getLhs())) * -1
                            : 1 - IndexExpr(Atom(flag));
  return {gap, gap * -1};
}

SmallVector<Value> Calculator::flatten(ArrayRef<Term> numbers) {
  SmallVector<Value> values;
  for (const Term &number : numbers) {
    if (const auto *complex = number.as<Complex>())
      for (const Term &part : complex->parts)
        values.push_back(toValue(part, typeOf(number).scalar));
    else
      values.push_back(toValue(number));
  }
  return values;
}

Terms Calculator::gather(ArrayRef<TermType> types, ValueRange values) {
  Terms numbers;
  for (TermType type : types) {
    numbers.push_back(type.isComplex ? Term(Complex{{values[0], values[1]}})
                                     : values[0]);
    values = values.drop_front(1 + type.isComplex);
  }
  return numbers;
}

} // namespace dspk::compiler
