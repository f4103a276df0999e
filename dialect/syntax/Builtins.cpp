// The functions that every kernel has. docs/language.md lists them.

#include "dialect/syntax/Calculator.h"

#include <cmath>

namespace dspk::compiler {

namespace {
/// A function of floats that is one op.
struct Elementary {
  StringLiteral name, op;
  size_t arity;
  /// For literals, whose result is one too and keeps all its digits.
  double (*fold)(double x, double y, double z);
};

struct Builtin {
  StringLiteral name;
  size_t arity;
  Term (*build)(Calculator &c, ArrayRef<Term> x);
};
} // namespace

#define DSPK_FOLD(EXPRESSION)                                                  \
  [](double x, double y, double z) -> double { return EXPRESSION; }
static constexpr Elementary kElementary[] = {
    {"atan2", "math.atan2", 2, DSPK_FOLD(std::atan2(x, y))},
    {"ceil", "math.ceil", 1, DSPK_FOLD(std::ceil(x))},
    {"copysign", "math.copysign", 2, DSPK_FOLD(std::copysign(x, y))},
    {"cos", "math.cos", 1, DSPK_FOLD(std::cos(x))},
    {"erf", "math.erf", 1, DSPK_FOLD(std::erf(x))},
    {"exp", "math.exp", 1, DSPK_FOLD(std::exp(x))},
    {"exp2", "math.exp2", 1, DSPK_FOLD(std::exp2(x))},
    {"floor", "math.floor", 1, DSPK_FOLD(std::floor(x))},
    {"fma", "math.fma", 3, DSPK_FOLD(std::fma(x, y, z))},
    {"fmod", "arith.remf", 2, DSPK_FOLD(std::fmod(x, y))},
    {"hypot", "dspk.hypot", 2, DSPK_FOLD(std::hypot(x, y))},
    {"log", "math.log", 1, DSPK_FOLD(std::log(x))},
    {"log10", "math.log10", 1, DSPK_FOLD(std::log10(x))},
    {"log1p", "math.log1p", 1, DSPK_FOLD(std::log1p(x))},
    {"log2", "math.log2", 1, DSPK_FOLD(std::log2(x))},
    {"pow", "math.powf", 2, DSPK_FOLD(std::pow(x, y))},
    {"round", "math.roundeven", 1, DSPK_FOLD(std::nearbyint(x))},
    {"rsqrt", "math.rsqrt", 1, DSPK_FOLD(1 / std::sqrt(x))},
    {"sin", "math.sin", 1, DSPK_FOLD(std::sin(x))},
    {"sqrt", "math.sqrt", 1, DSPK_FOLD(std::sqrt(x))},
    {"tanh", "math.tanh", 1, DSPK_FOLD(std::tanh(x))},
    {"trunc", "math.trunc", 1, DSPK_FOLD(std::trunc(x))}};
#undef DSPK_FOLD

using Arguments = ArrayRef<Term>;

/// The type that `term` is, has, or holds.
static TermType getType(Calculator &c, const Term &term) {
  if (Value array = term.getArray())
    return {getArrayType(array).getElement(), getArrayType(array).getComplex()};
  return term.as<TermType>() ? *term.as<TermType>() : c.typeOf(term);
}

/// The type of a real number, or of a type that is given as an argument.
static Type getScalar(Calculator &c, const Term &term) {
  TermType type = getType(c, term);
  if (type.isComplex)
    c.fail("this takes no complex numbers; take re(...), im(...) or abs(...)");
  if (auto generic = dyn_cast<GenericType>(type.scalar))
    throw NeedsChoice{generic.getTypeName(), c.builder.getLoc()};
  return type.scalar;
}

static Term absolute(Calculator &c, Arguments x) {
  if (const auto *complex = x[0].as<Complex>())
    return c.callBuiltin("hypot", complex->parts);
  if (x[0].as<double>())
    return std::abs(toDouble(x[0]));
  Type type = getScalar(c, x[0]);
  if (type.isIndex())
    return c.apply("max", x[0], c.negate(x[0]));
  if (type.isUnsignedInteger() || type.isInteger(1))
    return x[0];
  return c.create(isa<FloatType>(type) ? "math.absf" : "math.absi", type, x);
}

static Term norm(Calculator &c, Arguments x) {
  auto [re, im] = c.getParts(x[0]);
  // A square has twice the bits.
  if (!x[0].as<Complex>() && !re.isLiteral() &&
      !isa<FloatType>(getScalar(c, re)))
    re = c.cast(re, {c.builder.getI64Type()});
  Term square = c.apply("*", re, re);
  return x[0].as<Complex>() ? c.apply("+", square, c.apply("*", im, im))
                            : square;
}

static Term cis(Calculator &c, Arguments x) {
  Term cosine = c.callBuiltin("cos", x);
  return c.makeComplex(cosine, c.callBuiltin("sin", x));
}

static Term conjugate(Calculator &c, Arguments x) {
  auto [re, im] = c.getParts(x[0]);
  return x[0].as<Complex>() ? Complex{{re, c.negate(im)}} : re;
}

static Term angle(Calculator &c, Arguments x) {
  auto [re, im] = c.getParts(x[0]);
  return c.callBuiltin("atan2", {im, re});
}

static Term isFinite(Calculator &c, Arguments x) {
  auto test = [&](const Term &part) {
    return c.compare("<", absolute(c, part), HUGE_VAL);
  };
  auto [re, im] = c.getParts(x[0]);
  Term holds = test(re);
  return x[0].as<Complex>() ? c.both(holds, test(im)) : holds;
}

static Term countBits(Calculator &c, StringRef op, const Term &number) {
  Type type = getScalar(c, number);
  if (!isa<IntegerType>(type) || type.isInteger(1))
    c.fail("this counts the bits of an integer of a stated width; convert it, "
           "as in u32(...)");
  return c.create(op, type, number);
}

static Term limit(Calculator &c, Limit which, const Term &like) {
  return Value(LimitOp::create(c.builder, getScalar(c, like), which));
}

static Term key(Calculator &c, Arguments x) {
  Type type = getScalar(c, x[0]);
  Value bits = KeyOp::create(c.builder, getKeyType(type), c.toValue(x[0]));
  return c.cast(bits, {getIntegerLike(type, /*isUnsigned=*/true)});
}

static Term fromKey(Calculator &c, Arguments x) {
  Type type = getScalar(c, x[1]);
  return Value(KeyOp::create(c.builder, type, c.toValue(x[0], getKeyType(type)),
                             /*inverse=*/true));
}

static Term bitcast(Calculator &c, Arguments x) {
  Type from = getScalar(c, x[0]), to = getScalar(c, x[1]);
  if (!from.isIntOrFloat() || !to.isIntOrFloat() ||
      getKeyType(from) != getKeyType(to) ||
      getKeyType(from).isInteger(BitsType::kWidth))
    c.fail("bitcast takes a number and a type of one stated width, such as f32 "
           "and u32");
  auto getSignless = [](Type t) {
    return isa<FloatType>(t) ? t : getKeyType(t);
  };
  return c.cast(
      Value(arith::BitcastOp::create(c.builder, getSignless(to),
                                     c.toValue(x[0], getSignless(from)))),
      {to});
}

static Term size(Calculator &c, Arguments x) {
  Value array = x[0].getArray();
  const auto *axis = x[1].as<Integer>();
  if (!array || !axis || *axis < 0 || *axis >= getArrayType(array).getRank())
    c.fail("size takes an array and the number of one of its axes");
  return getShapeAsWritten(array)[static_cast<size_t>(*axis)];
}

#define DSPK_BUILD(EXPRESSION)                                                 \
  [](Calculator &c, Arguments x) -> Term { return EXPRESSION; }
static constexpr Builtin kBuiltins[] = {
    {"abs", 1, absolute},
    {"add", 2, DSPK_BUILD(c.apply("+", x[0], x[1]))},
    {"arg", 1, angle},
    {"bitcast", 2, bitcast},
    {"cis", 1, cis},
    {"clamp", 3, DSPK_BUILD(c.apply("min", c.apply("max", x[0], x[1]), x[2]))},
    {"clz", 1, DSPK_BUILD(countBits(c, "math.ctlz", x[0]))},
    {"conj", 1, conjugate},
    {"ctz", 1, DSPK_BUILD(countBits(c, "math.cttz", x[0]))},
    {"epsilon", 1, DSPK_BUILD(limit(c, Limit::Epsilon, x[0]))},
    {"from_key", 2, fromKey},
    {"highest", 1, DSPK_BUILD(limit(c, Limit::Max, x[0]))},
    {"im", 1, DSPK_BUILD(c.getParts(x[0]).second)},
    {"isfinite", 1, isFinite},
    {"isnan", 1, DSPK_BUILD(c.compare("!=", x[0], x[0]))},
    {"key", 1, key},
    {"lowest", 1, DSPK_BUILD(limit(c, Limit::Min, x[0]))},
    {"max", 2, DSPK_BUILD(c.apply("max", x[0], x[1]))},
    {"min", 2, DSPK_BUILD(c.apply("min", x[0], x[1]))},
    {"norm", 1, norm},
    {"popcount", 1, DSPK_BUILD(countBits(c, "math.ctpop", x[0]))},
    {"re", 1, DSPK_BUILD(c.getParts(x[0]).first)},
    {"select", 3, DSPK_BUILD(c.select(x[0], x[1], x[2]))},
    {"size", 2, size},
    {"tiny", 1, DSPK_BUILD(limit(c, Limit::Tiny, x[0]))},
    {"typeof", 1, DSPK_BUILD(getType(c, x[0]))}};
#undef DSPK_BUILD

template <typename T, size_t Count>
static const T *find(const T (&table)[Count], StringRef name) {
  const T *found = std::ranges::find(table, name, &T::name);
  return found == std::end(table) ? nullptr : found;
}

bool Calculator::isBuiltin(StringRef name) {
  return find(kElementary, name) || find(kBuiltins, name);
}

static Term callElementary(Calculator &c, const Elementary &function,
                           Arguments x) {
  if (const auto *complex = x[0].as<Complex>();
      complex && function.name == "exp") {
    Term magnitude = c.callBuiltin("exp", complex->parts[0]);
    // A purely imaginary argument leaves the literal 1, which costs nothing.
    return c.apply("*", magnitude, cis(c, complex->parts[1]));
  }
  if (x[0].as<Complex>() && function.name == "log") {
    Term re = c.callBuiltin("log", absolute(c, x));
    return c.makeComplex(re, angle(c, x));
  }
  if (!llvm::all_of(x, std::mem_fn(&Term::isLiteral)))
    return c.create(function.op, c.joinAsFloat(x), x);
  auto literals = llvm::map_to_vector(x, toDouble);
  literals.resize(3);
  return function.fold(literals[0], literals[1], literals[2]);
}

Term Calculator::callBuiltin(StringRef name, Arguments arguments) {
  if (isSimpleFold(name) && arguments.size() > 2) {
    Term folded = arguments.front();
    for (const Term &next : arguments.drop_front())
      folded = callBuiltin(name, {folded, next});
    return folded;
  }
  const Elementary *elementary = find(kElementary, name);
  const Builtin *builtin = find(kBuiltins, name);
  if (size_t arity = builtin ? builtin->arity : elementary->arity;
      arguments.size() != arity)
    fail(llvm::formatv("{0} takes {1} argument{2}, but is given {3}", name,
                       arity, arity == 1 ? "" : "s", arguments.size()));
  return builtin ? builtin->build(*this, arguments)
                 : callElementary(*this, *elementary, arguments);
}

} // namespace dspk::compiler
