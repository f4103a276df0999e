// The operators, on each kind of number.

#include "dialect/syntax/Calculator.h"

#include <cmath>

namespace dspk::compiler {

/// Terms in one index, once multiplied out; products of sums double them.
static constexpr size_t kMaxIndexTerms = 256;
/// The same at any depth. A `ceildiv` holds its divisor twice.
static constexpr size_t kMaxNestedTerms = 4096;
/// Products and quotients within each other, which passes recurse into.
static constexpr unsigned kMaxIndexDepth = 128;
/// Whole powers up to this are products, which are faster than `pow` but round
/// more with each factor.
static constexpr int kMaxProductPower = 16;

static bool isOneOf(StringRef op, std::initializer_list<StringRef> ops) {
  return llvm::is_contained(ops, op);
}

/// Whether `number` can stand in an index as it is.
static bool isIndexLike(const Term &number) {
  const auto *value = number.as<Value>();
  if (!value)
    return number.as<Integer>() || number.as<IndexExpr>() ||
           number.as<Conditions>();
  Type type = getElementTypeOrSelf(*value);
  return type.isIndex() || type.isInteger(1);
}

Term Calculator::create(StringRef op, Type type, ArrayRef<Term> operands) {
  // `arith` takes no unsigned types, but tells by its op what is meant.
  Type computed = getConcrete(type).isUnsignedInteger()
                      ? getIntegerLike(type, /*isUnsigned=*/false)
                      : type;
  OperationState state(builder.getLoc(), op);
  for (const Term &operand : operands)
    state.addOperands(toValue(cast(operand, {type}), computed));
  state.addTypes(computed);
  return cast(Value(builder.OpBuilder::create(state)->getResult(0)), {type});
}

static double applyToDoubles(StringRef op, double a, double b) {
  if (op == "min" || op == "max")
    return std::isnan(a) || (op == "min" ? a < b : a > b) ? a : b;
  if (op == "mod") {
    double rest = std::fmod(a, b);
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }
  return op == "+" ? a + b : op == "-" ? a - b : op == "*" ? a * b : a / b;
}

Term Calculator::applyToLiterals(StringRef op, const Term &lhs,
                                 const Term &rhs) {
  if (op == "/" || lhs.as<double>() || rhs.as<double>())
    return applyToDoubles(op, toDouble(lhs), toDouble(rhs));
  Integer a = *lhs.as<Integer>(), b = *rhs.as<Integer>(), result = 0;
  bool overflows = false;
  if (op == "*" || op == "<<")
    overflows =
        __builtin_mul_overflow(a, op == "*" ? b : Integer{1} << b, &result);
  else if (isOneOf(op, {"floordiv", "ceildiv", "mod"})) {
    a += op == "ceildiv" ? b - 1 : 0;
    Integer rest = (a % b + b) % b;
    result = op == "mod" ? rest : (a - rest) / b;
  } else {
    result = op == "+"     ? a + b
             : op == "-"   ? a - b
             : op == "&"   ? a & b
             : op == "|"   ? a | b
             : op == "^"   ? a ^ b
             : op == ">>"  ? a >> b
             : op == "min" ? std::min(a, b)
                           : std::max(a, b);
  }
  if (overflows || result < INT64_MIN || result > Integer{UINT64_MAX})
    fail("this overflows 64 bits");
  return result;
}

static unsigned getDepth(const IndexExpr &expr) {
  unsigned depth = 0;
  for (const auto &[atom, factor] : expr.getTerms())
    if (atom.isCompound())
      depth = std::max(
          {depth, 1 + getDepth(atom.getLhs()), 1 + getDepth(atom.getRhs())});
  return depth;
}

IndexExpr Calculator::applyToIndices(StringRef op, const IndexExpr &lhs,
                                     const IndexExpr &rhs) {
  StringRef what = op == "+" || op == "-" ? "this sum" : "this product";
  if (op == "*" &&
      lhs.getTerms().size() * rhs.getTerms().size() > kMaxIndexTerms)
    fail(what + " is too long");
  IndexExpr result = op == "+"          ? lhs + rhs
                     : op == "-"        ? lhs - rhs
                     : op == "*"        ? lhs * rhs
                     : op == "floordiv" ? floorDiv(lhs, rhs)
                     : op == "ceildiv"  ? ceilDiv(lhs, rhs)
                     : op == "mod"      ? mod(lhs, rhs)
                     : op == "min"      ? min(lhs, rhs)
                                        : max(lhs, rhs);
  size_t leaves = 0;
  if (result.getTerms().size() > kMaxIndexTerms ||
      result.contains(
          [&](const Atom &) { return ++leaves > kMaxNestedTerms; }) ||
      getDepth(result) > kMaxIndexDepth)
    fail(what + " is too long");
  auto saturates = [](int64_t n) {
    return std::abs(n) == IndexExpr::kSaturated;
  };
  if (op == "*" && (saturates(result.getOffset()) ||
                    llvm::any_of(result.getTerms(), [&](const auto &term) {
                      return saturates(term.factor);
                    })))
    fail(what + " overflows 64 bits");
  return result;
}

Term Calculator::applyToFloats(StringRef op, const Term &lhs, const Term &rhs) {
  Type type = joinAsFloat({lhs, rhs});
  if (op != "mod")
    return create(op == "+"   ? "arith.addf"
                  : op == "-" ? "arith.subf"
                  : op == "*" ? "arith.mulf"
                              : "arith.divf",
                  type, {lhs, rhs});
  Term divisor = cast(rhs, {type});
  Term rest = create("arith.remf", type, {lhs, divisor});
  Term positive = both(compare("<", rest, 0), compare(">", divisor, 0));
  Term negative = both(compare(">", rest, 0), compare("<", divisor, 0));
  return select(either(positive, negative), apply("+", rest, divisor), rest);
}

Term Calculator::applyToIntegers(StringRef op, Type type, const Term &lhs,
                                 const Term &rhs) {
  if (isOneOf(op, {"+", "-", "*"}))
    return create(op == "+"   ? "arith.addi"
                  : op == "-" ? "arith.subi"
                              : "arith.muli",
                  type, {lhs, rhs});
  // MLIR's division rounds toward zero, and the language's does not.
  Term a = cast(lhs, {type}), b = cast(rhs, {type});
  bool isUnsigned = type.isUnsignedInteger();
  auto divide = [&] {
    return create(isUnsigned ? "arith.divui" : "arith.divsi", type, {a, b});
  };
  if (isUnsigned && op == "floordiv")
    return divide();
  Term rest = create(isUnsigned ? "arith.remui" : "arith.remsi", type, {a, b});
  if (isUnsigned && op == "mod")
    return rest;
  Term isInexact = compare("!=", rest, 0);
  Term isNegative = isUnsigned ? Term(Conditions{{-1}})
                               : compare("<", applyToBits("^", rest, b), 0);
  if (op == "ceildiv")
    return name(create("arith.addi", type,
                       {divide(), both(isInexact, opposite(isNegative))}));
  Term isRaised = both(isInexact, isNegative);
  if (op == "floordiv")
    return create("arith.subi", type, {divide(), isRaised});
  return select(isRaised, create("arith.addi", type, {rest, b}), rest);
}

Term Calculator::applyToBits(StringRef op, const Term &lhs, const Term &rhs) {
  bool shifts = op == "<<" || op == ">>";
  Type type = getConcrete(shifts && !lhs.isLiteral() ? typeOf(lhs).scalar
                                                     : join(lhs, rhs).scalar);
  if (!shifts)
    return create(op == "&"   ? "arith.andi"
                  : op == "|" ? "arith.ori"
                              : "arith.xori",
                  type, {lhs, rhs});
  StringRef name = op == "<<"                 ? "arith.shli"
                   : type.isUnsignedInteger() ? "arith.shrui"
                                              : "arith.shrsi";
  const auto *distance = rhs.as<Integer>();
  if (!type.isIndex() && !type.isInteger(1)) {
    if (distance && *distance >= type.getIntOrFloatBitWidth())
      fail("this shifts all the bits out of " + getScalarTypeName(type) +
           "; convert it first, as in u32(...)");
    return create(name, type, {lhs, rhs});
  }
  if (distance)
    return apply(op == "<<" ? "*" : "floordiv", lhs, Integer{1} << *distance);
  // A GPU's index may have only 32 bits.
  return cast(create(name, builder.getI64Type(), {lhs, rhs}),
              {builder.getIndexType()});
}

Term Calculator::raise(const Term &base, const Term &exponent) {
  const auto *whole = exponent.as<Integer>();
  if (base.isLiteral() && exponent.isLiteral() &&
      !(base.as<Integer>() && whole && *whole >= 0 && *whole <= 64))
    return std::pow(toDouble(base), toDouble(exponent));
  if (!whole || (!base.isLiteral() &&
                 (*whole < -kMaxProductPower || *whole > kMaxProductPower)))
    return callBuiltin("pow", {base, exponent});
  if (*whole < 0)
    return apply("/", 1, raise(apply("*", base, 1.0), -*whole));
  if (*whole <= 1)
    return *whole == 1 ? base : 1;
  Term half = raise(base, *whole / 2), square = apply("*", half, half);
  return *whole % 2 == 0 ? square : apply("*", square, base);
}

bool Calculator::widens(const Term &number, const Term &other) {
  if (isIndexLike(number))
    return true;
  auto type = dyn_cast<IntegerType>(typeOf(number).scalar);
  if (!type || type.getWidth() + type.isUnsigned() <= 32)
    return type != nullptr;
  // Two numbers that no index holds may have a small difference, and an
  // unsigned one may be a hash, which is meant to wrap.
  return isIndexLike(other) && !(type.isUnsigned() && other.isLiteral());
}

/// Whether ordinary operands could make `op` wrap in `type`, or already have.
static bool mayOutgrow(Type type, StringRef op, const Term &lhs,
                       const Term &rhs) {
  bool scales = op == "*" || op == "<<", adds = op == "+" || op == "-";
  if (!isa<IntegerType>(type) ||
      !(scales || adds || op == "min" || op == "max"))
    return false;
  unsigned bits = type.getIntOrFloatBitWidth();
  return (scales && bits < 64) || (adds && bits < 32) ||
         llvm::is_contained({lhs.width, rhs.width}, Term::Width::Outgrown);
}

Term Calculator::apply(StringRef op, const Term &lhs, const Term &rhs) {
  if (op == "**")
    return raise(lhs, rhs);
  if (lhs.as<Complex>() || rhs.as<Complex>())
    return applyToComplex(op, lhs, rhs);
  Term result = applyToReals(op, lhs, rhs);
  if (const auto *value = result.as<Value>();
      value && mayOutgrow(value->getType(), op, lhs, rhs))
    result.width = Term::Width::Outgrown;
  return result;
}

Term Calculator::applyToReals(StringRef op, const Term &lhs, const Term &rhs) {
  auto isFloat = [&](const Term &number) {
    return number.as<double>() ||
           (!isIndexLike(number) &&
            isa<FloatType>(getConcrete(typeOf(number).scalar)));
  };
  bool floats = isFloat(lhs) || isFloat(rhs);
  bool isBitwise = isOneOf(op, {"&", "|", "^", "<<", ">>"});
  if (floats && (isBitwise || op == "floordiv" || op == "ceildiv"))
    fail("'" + op + "' takes integers; " +
         (isBitwise
              ? "for a power write **, and between comparisons 'and' or 'or'"
              : "write floor(%a / %b) or ceil(%a / %b)"));
  if (const auto *literal = rhs.as<Integer>(); literal && !floats) {
    if (isOneOf(op, {"floordiv", "ceildiv", "mod"}) && *literal <= 0)
      fail("the divisor must be positive");
    if (isOneOf(op, {"<<", ">>"}) && (*literal < 0 || *literal > 63))
      fail("a shift is by 0 to 63 bits");
  }

  if (lhs.isLiteral() && rhs.isLiteral())
    return applyToLiterals(op, lhs, rhs);
  if (isInSubscript && isOneOf(op, {"+", "-", "*", "<<"}) && widens(lhs, rhs) &&
      widens(rhs, lhs) && !(isIndexLike(lhs) && isIndexLike(rhs))) {
    IndexExpr left = toIndex(lhs);
    return apply(op, left, rhs.isLiteral() ? rhs : toIndex(rhs));
  }
  if (isBitwise)
    return applyToBits(op, lhs, rhs);
  if (op == "/")
    return applyToFloats(op, lhs, rhs);
  Type type = isIndexLike(lhs) && isIndexLike(rhs) ? builder.getIndexType()
                                                   : join(lhs, rhs).scalar;
  if (type.isIndex()) {
    IndexExpr left = toIndex(lhs);
    return applyToIndices(op, left, toIndex(rhs));
  }
  if (op == "min" || op == "max") {
    Value left = toValue(lhs, type), right = toValue(rhs, type);
    return Value(CombineOp::create(builder, type, op, left, right));
  }
  return floats ? applyToFloats(op, lhs, rhs)
                : applyToIntegers(op, type, lhs, rhs);
}

Term Calculator::compare(StringRef op, const Term &lhs, const Term &rhs) {
  bool isComplex = lhs.as<Complex>() || rhs.as<Complex>();
  bool ofIndices = isIndexLike(lhs) && isIndexLike(rhs);
  if (op == "!=" && (isComplex || ofIndices))
    return opposite(compare("==", lhs, rhs));
  if (isComplex) {
    if (op != "==")
      fail("complex numbers have no order; compare abs(...) or norm(...)");
    auto [a, b] = getParts(lhs);
    auto [c, d] = getParts(rhs);
    Term re = compare(op, a, c);
    return both(re, compare(op, b, d));
  }
  if (ofIndices) {
    IndexExpr left = toIndex(lhs), right = toIndex(rhs);
    int64_t gap = op.contains('=') ? 0 : 1;
    Conditions conditions;
    if (op[0] != '>')
      conditions.all.push_back(right - left - gap);
    if (op[0] != '<')
      conditions.all.push_back(left - right - gap);
    return conditions;
  }
  Order order = StringSwitch<Order>(op)
                    .Case("<", Order::Less)
                    .Case("<=", Order::LessOrEqual)
                    .Case("==", Order::Equal)
                    .Case("!=", Order::NotEqual)
                    .Case(">=", Order::GreaterOrEqual)
                    .Default(Order::Greater);
  Type type = join(lhs, rhs).scalar;
  Value left = toValue(lhs, type), right = toValue(rhs, type);
  return Value(
      CompareOp::create(builder, builder.getI1Type(), order, left, right));
}

Term Calculator::negate(const Term &number) {
  if (const auto *literal = number.as<double>())
    return -*literal;
  if (const auto *complex = number.as<Complex>())
    return Complex{{negate(complex->parts[0]), negate(complex->parts[1])}};
  // Unlike a difference from 0, this gives -0 too.
  if (Type type = typeOf(number).scalar; isa<FloatType>(type))
    return create("arith.negf", type, number);
  return apply("-", 0, number);
}

Term Calculator::invertBits(const Term &number) {
  Type type = getConcrete(typeOf(number).scalar);
  if (isa<FloatType>(type) || type.isInteger(1))
    fail("'~' takes an integer; for a condition write 'not'");
  if (!type.isUnsignedInteger())
    return apply(type.isIndex() ? "-" : "^", -1, number);
  return apply("^", number, Value(LimitOp::create(builder, type, Limit::Max)));
}

Term Calculator::both(const Term &lhs, const Term &rhs) {
  if (lhs.as<Conditions>() && rhs.as<Conditions>()) {
    Conditions conditions = *lhs.as<Conditions>();
    conditions.all.append(rhs.as<Conditions>()->all);
    if (conditions.all.size() <= kMaxIndexTerms)
      return conditions;
  }
  return create("arith.andi", builder.getI1Type(), {toFlag(lhs), toFlag(rhs)});
}

Term Calculator::either(const Term &lhs, const Term &rhs) {
  return create("arith.ori", builder.getI1Type(), {toFlag(lhs), toFlag(rhs)});
}

Term Calculator::opposite(const Term &condition) {
  if (const auto *conditions = condition.as<Conditions>();
      conditions && conditions->all.size() == 1)
    return Conditions{{lessThan(conditions->all.front(), 0)}};
  return create("arith.xori", builder.getI1Type(), {toFlag(condition), 1});
}

Term Calculator::select(const Term &condition, const Term &then,
                        const Term &otherwise) {
  Value flag = toFlag(condition);
  TermType type = join(then, otherwise);
  SmallVector<Value> first = flatten(cast(then, type)),
                     second = flatten(cast(otherwise, type));
  for (auto [chosen, other] : llvm::zip(first, second))
    chosen = arith::SelectOp::create(builder, flag, chosen, other);
  return gather(type, first).front();
}

} // namespace dspk::compiler
