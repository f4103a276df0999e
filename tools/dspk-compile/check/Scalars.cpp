// Written from the manual and not from the passes, so that the two check each
// other.

#include "tools/dspk-compile/check/Scalars.h"

#include "llvm/Support/Format.h"
#include "llvm/Support/xxhash.h"

#include <cfloat>

namespace dspk::compiler {

using Compute = decltype(Scalar::compute);

NumberType::NumberType(Type type) {
  if (auto array = dyn_cast<ArrayType>(type))
    type = array.getElement();
  isFloat = isa<FloatType>(type);
  isUnsigned = type.isUnsignedInteger() || type.isInteger(1);
  bits = type.isIntOrFloat() ? type.getIntOrFloatBitWidth() : 64;
}

uint64_t NumberType::encode(Word word) const {
  return isFloat && bits == 32
             ? std::bit_cast<uint32_t>(static_cast<float>(toReal(word)))
             : asUnsigned(word);
}

Word NumberType::decode(uint64_t stored) const {
  return isFloat && bits == 32
             ? fromReal(std::bit_cast<float>(static_cast<uint32_t>(stored)))
             : wrap(stored);
}

long double NumberType::getValue(Word word) const {
  if (isFloat)
    return toReal(word);
  return isUnsigned ? static_cast<long double>(asUnsigned(word)) : word;
}

Word NumberType::getLimit(Limit which) const {
  Word least = isUnsigned ? 0 : llvm::minIntN(bits);
  switch (which) {
  case Limit::Min:
    return isFloat ? fromReal(-INFINITY) : least;
  case Limit::Max:
    return isFloat ? fromReal(INFINITY) : wrap(~least);
  case Limit::Epsilon:
    return isFloat ? fromReal(bits == 32 ? FLT_EPSILON : DBL_EPSILON) : 1;
  case Limit::Tiny:
    return isFloat ? fromReal(bits == 32 ? FLT_MIN : DBL_MIN) : 1;
  }
  llvm_unreachable("every limit has a case");
}

std::string NumberType::print(Word word) const {
  if (!isFloat)
    return isUnsigned ? std::to_string(asUnsigned(word)) : std::to_string(word);
  std::string text;
  llvm::raw_string_ostream(text)
      << llvm::format("%.*g", bits == 32 ? 8 : 16, toReal(word));
  return text;
}

Word Rounding::disturb(Word result, NumberType type) const {
  double real = toReal(result);
  // What a float holds is taken to be exact, in f64 too.
  if (static_cast<float>(real) == real)
    return result;
  auto key = std::bit_cast<std::array<uint8_t, 16>>(
      std::array{seed, static_cast<uint64_t>(result)});
  double share = 0x1p-63 * static_cast<int64_t>(llvm::xxh3_64bits(key));
  return type.nearest(real +
                      real * share * toReal(type.getLimit(Limit::Epsilon)));
}

template <typename T>
static Relation relateAs(T lhs, T rhs) {
  return lhs < rhs    ? Less
         : lhs == rhs ? Equal
         : lhs > rhs  ? Greater
                      : Unordered;
}

Relation relate(NumberType type, Word lhs, Word rhs) {
  if (type.isFloat)
    return relateAs(toReal(lhs), toReal(rhs));
  return type.isUnsigned ? relateAs(type.asUnsigned(lhs), type.asUnsigned(rhs))
                         : relateAs(type.asSigned(lhs), type.asSigned(rhs));
}

static Word compare(const Scalar &op, Word lhs, Word rhs, Word) {
  return (relate(op.from, lhs, rhs) & op.detail) != 0;
}

/// The lesser or the greater, as `op.detail` says. Of floats, NaN wins if that
/// has Unordered, and -0 is less than 0.
static Word choose(const Scalar &op, Word lhs, Word rhs, Word) {
  Relation relation = relate(op.from, lhs, rhs);
  if (relation == Unordered)
    return std::isnan(toReal(lhs)) == ((op.detail & Unordered) != 0) ? lhs
                                                                     : rhs;
  if (relation == Equal)
    relation = relateAs(lhs, rhs);
  return (relation & op.detail) != 0 ? lhs : rhs;
}

static Word convert(const Scalar &op, Word word, Word, Word) {
  const NumberType &from = op.from, &to = op.to;
  if (!from.isFloat)
    word = from.wrap(word);
  if (to.isFloat)
    return fromReal(static_cast<double>(from.getValue(word)));
  if (!from.isFloat && op.detail == 0)
    return to.wrap(word);
  long double value = from.getValue(word);
  Word least = to.getLimit(Limit::Min), most = to.getLimit(Limit::Max);
  if (std::isnan(value))
    return 0;
  if (value <= to.getValue(least) || value >= to.getValue(most))
    return value <= 0 ? least : most;
  return value < 0 ? static_cast<Word>(value)
                   : to.wrap(static_cast<uint64_t>(value));
}

static Word toKey(const Scalar &op, Word word, Word, Word) {
  const NumberType &type = op.from;
  uint64_t top = uint64_t{1} << (type.bits - 1), key = type.encode(word);
  if (!type.isFloat)
    key ^= type.isUnsigned ? 0 : top;
  else if (std::isnan(toReal(word)))
    key = type.asUnsigned(-1);
  else
    key = key >= top ? top - (key - top) : top + key;
  return op.to.wrap(key);
}

static Word fromKey(const Scalar &op, Word word, Word, Word) {
  const NumberType &type = op.to;
  uint64_t top = uint64_t{1} << (type.bits - 1), key = type.asUnsigned(word);
  if (!type.isFloat)
    return type.wrap(key ^ (type.isUnsigned ? 0 : top));
  return type.decode(key >= top ? key - top : top + (top - key));
}

#define DSPK_REAL(EXPRESSION)                                                  \
  [](const Scalar &, Word a, Word b, Word c) {                                 \
    [[maybe_unused]] double x = toReal(a), y = toReal(b), z = toReal(c);       \
    return fromReal(EXPRESSION);                                               \
  }

/// The ops on floats whose results round.
static Compute findInexact(StringRef name) {
  return StringSwitch<Compute>(name)
      .Case("arith.addf", DSPK_REAL(x + y))
      .Case("arith.subf", DSPK_REAL(x - y))
      .Case("arith.mulf", DSPK_REAL(x * y))
      .Case("arith.divf", DSPK_REAL(x / y))
      .Case("math.fma", DSPK_REAL(std::fma(x, y, z)))
      .Case("math.sqrt", DSPK_REAL(std::sqrt(x)))
      .Case("math.exp", DSPK_REAL(std::exp(x)))
      .Case("math.rsqrt", DSPK_REAL(1 / std::sqrt(x)))
      .Case("dspk.hypot", DSPK_REAL(std::hypot(x, y)))
      .Case("math.exp2", DSPK_REAL(std::exp2(x)))
      .Case("math.erf", DSPK_REAL(std::erf(x)))
      .Case("math.log2", DSPK_REAL(std::log2(x)))
      .Case("math.log10", DSPK_REAL(std::log10(x)))
      .Case("math.log", DSPK_REAL(std::log(x)))
      .Case("math.log1p", DSPK_REAL(std::log1p(x)))
      .Case("math.sin", DSPK_REAL(std::sin(x)))
      .Case("math.cos", DSPK_REAL(std::cos(x)))
      .Case("math.tanh", DSPK_REAL(std::tanh(x)))
      .Case("math.atan2", DSPK_REAL(std::atan2(x, y)))
      .Case("math.powf", DSPK_REAL(std::pow(x, y)))
      .Default(nullptr);
}

// The operands as unsigned numbers u and v, and as signed ones i and j.
#define DSPK_INTEGER(EXPRESSION)                                               \
  [](const Scalar &op, Word a, Word b, Word) {                                 \
    const NumberType &type = op.from;                                          \
    [[maybe_unused]] uint64_t u = type.asUnsigned(a), v = type.asUnsigned(b);  \
    [[maybe_unused]] int64_t i = type.asSigned(a), j = type.asSigned(b);       \
    return op.to.wrap(EXPRESSION);                                             \
  }

static Compute findExact(StringRef name) {
  return StringSwitch<Compute>(name)
      .Case("arith.negf", DSPK_REAL(-x))
      .Case("arith.remf", DSPK_REAL(std::fmod(x, y)))
      .Case("math.absf", DSPK_REAL(std::abs(x)))
      .Case("math.floor", DSPK_REAL(std::floor(x)))
      .Case("math.ceil", DSPK_REAL(std::ceil(x)))
      .Case("math.trunc", DSPK_REAL(std::trunc(x)))
      .Case("math.roundeven", DSPK_REAL(std::nearbyint(x)))
      .Case("math.copysign", DSPK_REAL(std::copysign(x, y)))
      .Case("arith.addi", DSPK_INTEGER(u + v))
      .Case("arith.subi", DSPK_INTEGER(u - v))
      .Case("arith.muli", DSPK_INTEGER(u * v))
      .Case("arith.divsi", DSPK_INTEGER(i / j))
      .Case("arith.divui", DSPK_INTEGER(u / v))
      .Case("arith.remsi", DSPK_INTEGER(i % j))
      .Case("arith.remui", DSPK_INTEGER(u % v))
      .Case("arith.andi", DSPK_INTEGER(u & v))
      .Case("arith.ori", DSPK_INTEGER(u | v))
      .Case("arith.xori", DSPK_INTEGER(u ^ v))
      .Case("arith.shli", DSPK_INTEGER(u << v))
      .Case("arith.shrsi", DSPK_INTEGER(i >> v))
      .Case("arith.shrui", DSPK_INTEGER(u >> v))
      .Case("arith.minsi", DSPK_INTEGER(std::min(i, j)))
      .Case("arith.maxsi", DSPK_INTEGER(std::max(i, j)))
      .Case("arith.minui", DSPK_INTEGER(std::min(u, v)))
      .Case("arith.maxui", DSPK_INTEGER(std::max(u, v)))
      .Case("math.absi", DSPK_INTEGER(i < 0 ? -u : u))
      .Case("math.ctpop", DSPK_INTEGER(std::popcount(u)))
      .Case("math.ctlz", DSPK_INTEGER(type.bits - std::bit_width(u)))
      .Case("math.cttz", DSPK_INTEGER(u == 0 ? type.bits : std::countr_zero(u)))
      .Case("arith.extsi", DSPK_INTEGER(i))
      .Case("arith.extui", DSPK_INTEGER(u))
      .Case("arith.trunci", DSPK_INTEGER(u))
      .Case("arith.index_castui", DSPK_INTEGER(u))
      .Case("arith.select",
            [](const Scalar &, Word a, Word b, Word c) { return a ? b : c; })
      .Case("arith.bitcast",
            [](const Scalar &op, Word a, Word, Word) {
              return op.to.decode(op.from.encode(a));
            })
      .Default(nullptr);
}

#undef DSPK_INTEGER
#undef DSPK_REAL

/// The Relations of a predicate, whose name ends as one of `dspk.compare`.
static Word getRelations(StringRef predicate) {
  return StringSwitch<Word>(predicate)
      .Case("true", Less | Equal | Greater | Unordered)
      .Case("ord", Less | Equal | Greater)
      .EndsWith("lt", Less)
      .EndsWith("le", Less | Equal)
      .EndsWith("eq", Equal)
      .EndsWith("ne", Less | Greater)
      .EndsWith("ge", Greater | Equal)
      .EndsWith("gt", Greater)
      .Default(0);
}

Scalar Scalar::ofFold(StringRef fold, NumberType type) {
  if (fold != "add")
    return {choose, type, type, (fold == "min" ? Less : Greater) | Unordered};
  return {type.isFloat ? findInexact("arith.addf") : findExact("arith.addi"),
          type, type, 0, /*rounds=*/type.isFloat};
}

std::optional<Scalar> Scalar::of(Operation *op) {
  using namespace arith;
  if (op->getNumResults() != 1 || op->getNumOperands() > 3 ||
      op->getNumRegions() != 0)
    return std::nullopt;
  Type result = op->getResult(0).getType();
  Scalar scalar;
  scalar.to = NumberType(result);
  if (op->getNumOperands() != 0)
    scalar.from = NumberType(op->getOperand(0).getType());
  auto use = [&](Compute compute, Word detail = 0) {
    scalar.compute = compute;
    scalar.detail = detail;
  };
  Compute constant = [](const Scalar &self, Word, Word, Word) {
    return self.detail;
  };

  StringRef name = op->getName().getStringRef();
  if (auto literal = dyn_cast<ConstantOp>(op)) {
    if (auto real = dyn_cast<FloatAttr>(literal.getValue()))
      use(constant, fromReal(real.getValueAsDouble()));
    else if (auto integer = dyn_cast<IntegerAttr>(literal.getValue()))
      use(constant, scalar.to.wrap(integer.getValue().getRawData()[0]));
  } else if (auto limit = dyn_cast<LimitOp>(op)) {
    use(constant, scalar.to.getLimit(limit.getWhich()));
  } else if (auto combine = dyn_cast<CombineOp>(op)) {
    scalar = ofFold(combine.getFold(), scalar.to);
  } else if (auto key = dyn_cast<KeyOp>(op)) {
    use(key.getInverse() ? fromKey : toKey);
  } else if (auto any = dyn_cast<CompareOp>(op)) {
    use(compare, getRelations(stringifyOrder(any.getOrder())) |
                     (any.getOrder() == Order::NotEqual ? Unordered : 0));
  } else if (auto reals = dyn_cast<CmpFOp>(op)) {
    StringRef predicate = stringifyEnum(reals.getPredicate());
    use(compare,
        getRelations(predicate) | (predicate[0] == 'u' ? Unordered : 0));
  } else if (auto integers = dyn_cast<CmpIOp>(op)) {
    StringRef predicate = stringifyEnum(integers.getPredicate());
    scalar.from.isUnsigned = predicate[0] == 'u';
    use(compare, getRelations(predicate));
  } else if (isa<MinimumFOp, MinNumFOp, MaximumFOp, MaxNumFOp>(op)) {
    use(choose, (isa<MinimumFOp, MinNumFOp>(op) ? Less : Greater) |
                    (isa<MinimumFOp, MaximumFOp>(op) ? Unordered : 0));
  } else if (isa<CastOp, IndexCastOp, ExtFOp, TruncFOp, SIToFPOp, UIToFPOp,
                 FPToSIOp>(op)) {
    if (isa<SIToFPOp, UIToFPOp>(op))
      scalar.from.isUnsigned = isa<UIToFPOp>(op);
    // Only an index saturates where an integer does not fit.
    use(convert, result.isIndex());
    scalar.rounds = scalar.to.isFloat &&
                    (!scalar.from.isFloat || scalar.to.bits < scalar.from.bits);
  } else if (isa<FPToUIOp>(op)) {
    use([](const Scalar &self, Word word, Word, Word) {
      Scalar toUnsigned = self;
      toUnsigned.to.isUnsigned = true;
      return self.to.wrap(convert(toUnsigned, word, 0, 0));
    });
  } else {
    scalar.rounds = findInexact(name) != nullptr;
    use(scalar.rounds ? findInexact(name) : findExact(name));
    scalar.hazard = isa<DivSIOp, RemSIOp>(op)           ? Hazard::SignedDivision
                    : isa<DivUIOp, RemUIOp>(op)         ? Hazard::Division
                    : isa<ShLIOp, ShRSIOp, ShRUIOp>(op) ? Hazard::Shift
                                                        : Hazard::None;
  }
  return scalar.compute ? std::optional(scalar) : std::nullopt;
}

const char *Scalar::whyUnspecified(Word lhs, Word rhs) const {
  if (hazard == Hazard::Shift)
    return from.asUnsigned(rhs) >= from.bits ? "shifts all of its bits out"
                                             : nullptr;
  if (rhs == 0)
    return "divides by 0";
  if (hazard == Hazard::SignedDivision && from.asSigned(rhs) == -1 &&
      from.asSigned(lhs) == llvm::minIntN(from.bits))
    return "divides the lowest number by -1";
  return nullptr;
}

} // namespace dspk::compiler
