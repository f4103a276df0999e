// Threads reach an element in no fixed order, and only integers ignore that. So
// each float gets a few integer limbs in a shadow of its array. Accumulating
// touches only those, a store clears them, and a load folds them in.
//
// For a sum, the limbs are a fixed-point number that spans the type's whole
// range, so nothing rounds until the element is read.

#include "passes/transforms/Shadow.h"

#include "passes/math/GenericOps.h"
#include "passes/transforms/Guard.h"
#include "passes/transforms/Ownership.h"
#include "passes/transforms/Team.h"

namespace dspk::compiler {

using namespace arith;

/// The bits of a term that go into one 64-bit limb. More make fewer limbs, but
/// let fewer terms fill one: 2^39 for f32 and 2^35 for f64. A float must also
/// hold such a digit exactly.
static constexpr int64_t kSingleDigitBits = 24, kDoubleDigitBits = 28;
/// The digits beyond the last limb that its carry can reach.
static constexpr int64_t kCarryDigits = 2;

namespace {
/// The limbs of the floats of one type, for one fold.
class Limbs {
public:
  Limbs(OpBuilder &builder, Location loc, Type real, StringRef fold)
      : builder(builder), loc(loc), real(cast<FloatType>(real)), fold(fold) {}

  Type getType() const {
    return isSum() ? builder.getI64Type() : getKeyType(real);
  }
  /// A sum's digits, then its counts of terms that are or act as +inf and -inf.
  /// For an extreme, its best term of each sign.
  int64_t count() const { return isSum() ? countDigits() + 2 : 2; }

  // `place` is that of an element of the array.
  void accumulate(Value shadow, const Formulas &place, ValueRange terms);
  void clear(Value shadow, const Formulas &place, int64_t parts);
  Values read(Value shadow, const Formulas &place, ValueRange held);

private:
  /// A float's bits, as integers of the limbs' type.
  struct Bits {
    Value isNegative, magnitude, isFinite, isNan;
  };
  /// What a term puts into the limbs from `first` on.
  struct Share {
    Value first;
    Values digits;
  };
  using LimbReader = function_ref<Value(const IndexExpr &limb)>;

  bool isSum() const { return fold == "add"; }
  int64_t getDigitBits() const {
    return real.isF32() ? kSingleDigitBits : kDoubleDigitBits;
  }
  int64_t getFractionBits() const {
    return FloatType(real).getFPMantissaWidth() - 1;
  }
  int64_t getBias() const {
    return APFloat::semanticsMaxExponent(FloatType(real).getFloatSemantics());
  }
  int64_t getInfinityBits() const {
    return (2 * getBias() + 1) << getFractionBits();
  }
  int64_t countTermDigits() const {
    return llvm::divideCeil(getFractionBits() + getDigitBits(), getDigitBits());
  }
  int64_t countDigits() const {
    return (2 * getBias() - 1) / getDigitBits() + countTermDigits();
  }

  template <typename OpT, typename... Args>
  Value make(Args... args) {
    return builder.createOrFold<OpT>(loc, args...);
  }
  Value integer(int64_t value) {
    return createInteger(builder, loc, getType(), value);
  }
  Value number(double value) {
    return createConstant(builder, loc, real, value);
  }
  Value compare(Order order, Value lhs, int64_t rhs) {
    return createComparison(builder, loc, order, lhs, integer(rhs));
  }
  Value lowBits(Value value, int64_t bits) {
    return make<AndIOp>(value, integer(llvm::maxUIntN(bits)));
  }
  /// Between the limbs' type and another integer type, by the sign.
  Value resize(Value value, Type to);
  Value fromBits(Value bits) {
    return make<BitcastOp>(real, resize(bits, getKeyType(real)));
  }
  /// A minimum is the maximum of the negated terms, negated.
  Value orient(Value value) {
    return fold == "min" ? make<NegFOp>(value) : value;
  }

  Bits takeApart(Value value);
  Share shareOfSum(const Bits &term);
  Share shareOfExtreme(const Bits &term);
  Value scale(Value value, Value digit);
  Value readSum(LimbReader limb, Value held);
  Value readExtreme(LimbReader limb, Value held);

  OpBuilder &builder;
  Location loc;
  FloatType real;
  StringRef fold;
};
} // namespace

/// Limbs come first, so that the few that ordinary terms reach lie together.
/// The parts of a complex number come last, and so share a cache line.
static Formulas locate(Formulas place, int64_t part, const IndexExpr &limb) {
  place.indices.insert(place.indices.begin(), limb);
  place.indices.emplace_back(part);
  return place;
}

Value Limbs::resize(Value value, Type to) {
  unsigned have = value.getType().getIntOrFloatBitWidth(),
           want = to.getIntOrFloatBitWidth();
  return have == want  ? value
         : have < want ? make<ExtSIOp>(to, value)
                       : make<TruncIOp>(to, value);
}

Limbs::Bits Limbs::takeApart(Value value) {
  Value raw = resize(make<BitcastOp>(getKeyType(real), value), getType());
  Value magnitude = lowBits(raw, real.getWidth() - 1);
  return {compare(Order::Less, raw, 0), magnitude,
          compare(Order::Less, magnitude, getInfinityBits()),
          compare(Order::Greater, magnitude, getInfinityBits())};
}

Limbs::Share Limbs::shareOfSum(const Bits &term) {
  Value fractionBits = integer(getFractionBits()),
        digitBits = integer(getDigitBits());
  // The term is `whole` times 2^position, in units of the least subnormal.
  Value exponent = make<ShRUIOp>(term.magnitude, fractionBits);
  Value position =
      make<SubIOp>(make<MaxSIOp>(exponent, integer(1)), integer(1));
  Value whole =
      make<SubIOp>(term.magnitude, make<ShLIOp>(position, fractionBits));
  Type word = builder.getI32Type();
  Value first =
      resize(make<DivUIOp>(resize(position, word), resize(digitBits, word)),
             getType());
  Value shift = make<SubIOp>(position, make<MulIOp>(first, digitBits));

  Values digits = {lowBits(make<ShLIOp>(whole, shift), getDigitBits())};
  for (Value rest = make<ShRUIOp>(whole, make<SubIOp>(digitBits, shift));
       std::ssize(digits) < countTermDigits();
       rest = make<ShRUIOp>(rest, digitBits))
    digits.push_back(lowBits(rest, getDigitBits()));

  // NaN counts as both infinities.
  auto countFor = [&](int64_t positive, int64_t negative) {
    return make<SelectOp>(
        term.isNan, integer(1),
        make<SelectOp>(term.isNegative, integer(negative), integer(positive)));
  };
  Values counts = {countFor(1, 0), countFor(0, 1)};
  counts.resize(digits.size(), integer(0));
  for (Value &digit : digits)
    digit =
        make<SelectOp>(term.isNegative, make<SubIOp>(integer(0), digit), digit);
  return {make<SelectOp>(term.isFinite, first, integer(countDigits())),
          createSelects(builder, loc, term.isFinite, digits, counts)};
}

/// A limb is positive once it has a term, and grows with the term.
Limbs::Share Limbs::shareOfExtreme(const Bits &term) {
  Value largest = integer(llvm::maxIntN(real.getWidth()));
  Value key =
      make<SelectOp>(term.isNegative, make<SubIOp>(largest, term.magnitude),
                     make<AddIOp>(term.magnitude, integer(1)));
  Value first = make<SelectOp>(term.isNegative, integer(1), integer(0));
  return {make<SelectOp>(term.isNan, integer(0), first),
          {make<SelectOp>(term.isNan, largest, key)}};
}

void Limbs::accumulate(Value shadow, const Formulas &place, ValueRange terms) {
  for (auto [part, term] : llvm::enumerate(terms)) {
    Bits bits = takeApart(orient(term));
    Share share = isSum() ? shareOfSum(bits) : shareOfExtreme(bits);
    IndexExpr limb =
        Atom(make<IndexCastOp>(builder.getIndexType(), share.first));
    for (Value digit : share.digits) {
      Formulas target = locate(place, part, std::exchange(limb, limb + 1));
      target.conditions.push_back(
          IndexExpr(Atom(compare(Order::NotEqual, digit, 0))) - 1);
      AccumulateOp::create(builder, loc, isSum() ? "add" : "max",
                           ValueRange(digit), shadow, target);
    }
  }
}

void Limbs::clear(Value shadow, const Formulas &place, int64_t parts) {
  createLoop(builder, loc, "limb", count(), {},
             [&](const IndexExpr &limb, ValueRange) {
               for (int64_t part = 0; part < parts; ++part)
                 StoreOp::create(builder, loc, integer(0), shadow,
                                 locate(place, part, limb));
               return Values();
             });
}

/// `value` times the unit of a digit, which may itself be no float.
Value Limbs::scale(Value value, Value digit) {
  Value exponent = make<SubIOp>(make<MulIOp>(digit, integer(getDigitBits())),
                                integer(getBias() + getFractionBits() - 1));
  Value half = make<ShRSIOp>(exponent, integer(1));
  for (Value step : {half, make<SubIOp>(exponent, half)})
    value = make<MulFOp>(
        value, fromBits(make<ShLIOp>(make<AddIOp>(step, integer(getBias())),
                                     integer(getFractionBits()))));
  return value;
}

/// Carries from the lowest limb up. Digits of either sign, at most half the
/// base, leave nothing to cancel, so adding them up as floats loses under an
/// ulp.
Value Limbs::readSum(LimbReader limb, Value held) {
  Bits heldBits = takeApart(held);
  Share start = shareOfSum(heldBits);
  int64_t bits = getDigitBits();
  Value half = integer(int64_t{1} << (bits - 1));
  auto step = [&](const IndexExpr &index, ValueRange carried) {
    Value position =
        make<IndexCastOp>(getType(), IndexOp::create(builder, loc, index));
    Value own = make<SelectOp>(compare(Order::Less, position, countDigits()),
                               limb(index), integer(0));
    Value total = make<AddIOp>(own, carried[0]);
    Value past = make<SubIOp>(position, start.first);
    for (auto [i, digit] : llvm::enumerate(start.digits))
      total = make<AddIOp>(total, make<SelectOp>(compare(Order::Equal, past, i),
                                                 digit, integer(0)));
    Value raised = make<AddIOp>(total, half);
    Value digit = make<SubIOp>(lowBits(raised, bits), half);
    Value sum =
        make<AddFOp>(make<MulFOp>(carried[2], number(std::ldexp(1.0, -bits))),
                     make<SIToFPOp>(real, resize(digit, builder.getI32Type())));
    Values next = {make<ShRSIOp>(raised, integer(bits)),
                   make<OrIOp>(own, carried[1]), sum};
    next.append(createSelects(builder, loc, compare(Order::NotEqual, digit, 0),
                              {sum, position}, carried.take_back(2)));
    return next;
  };
  // The carry; the limbs' union; the sum so far, in units of this digit; and
  // the same at the last digit that was not zero, with its position.
  Values initial = {integer(0), integer(0), number(0), number(0), integer(0)};
  ValueRange last = createLoop(builder, loc, "limb",
                               countDigits() + kCarryDigits, initial, step)
                        .getResults();

  Value hasTerms =
      make<AndIOp>(compare(Order::NotEqual, last[1], 0), heldBits.isFinite);
  Value result = make<SelectOp>(hasTerms, scale(last[3], last[4]), held);
  // An infinite term outweighs a finite sum, even one that overflows.
  Value infinite = held;
  for (auto [i, infinity] : llvm::enumerate(std::array{INFINITY, -INFINITY})) {
    Value occurs = compare(Order::NotEqual, limb(countDigits() + i), 0);
    infinite = make<SelectOp>(occurs, make<AddFOp>(infinite, number(infinity)),
                              infinite);
    result = make<SelectOp>(occurs, infinite, result);
  }
  return result;
}

Value Limbs::readExtreme(LimbReader limb, Value held) {
  Value positive = limb(0), negative = limb(1);
  Value isPositive = compare(Order::NotEqual, positive, 0);
  Value largest = integer(llvm::maxIntN(real.getWidth()));
  Value best =
      make<SelectOp>(isPositive, fromBits(make<SubIOp>(positive, integer(1))),
                     make<NegFOp>(fromBits(make<SubIOp>(largest, negative))));
  return make<SelectOp>(
      make<OrIOp>(isPositive, compare(Order::NotEqual, negative, 0)),
      Fold(nullptr, fold).apply(builder, loc, held, orient(best)).front(),
      held);
}

Values Limbs::read(Value shadow, const Formulas &place, ValueRange held) {
  Values results;
  for (auto [part, value] : llvm::enumerate(held)) {
    auto limb = [&](const IndexExpr &index) {
      return LoadOp::create(builder, loc, shadow, locate(place, part, index))
          .getResult(0);
    };
    results.push_back(isSum() ? readSum(limb, value)
                              : readExtreme(limb, value));
  }
  return results;
}

Values readSettled(OpBuilder &builder, SettleOp settle,
                   ArrayRef<IndexExpr> indices, ValueRange held) {
  return Limbs(builder, settle.getLoc(), held.front().getType(),
               settle.getFold())
      .read(settle.getShadow(), {SmallVector<IndexExpr, 2>(indices), {}}, held);
}

static ScratchOp createShadow(KernelOp kernel, Value array, StringRef fold) {
  auto builder = OpBuilder::atBlockBegin(kernel.getBody());
  auto scratch = array.getDefiningOp<ScratchOp>();
  if (scratch)
    builder.setInsertionPoint(scratch);
  Location loc = array.getLoc();
  ArrayType type = getArrayType(array);
  Limbs limbs(builder, loc, type.getElement(), fold);
  auto shadow = ScratchOp::create(
      builder, loc, limbs.getType(), /*complex=*/false,
      locate({getShape(array), {}}, type.getParts(), limbs.count()).indices,
      /*workspace=*/true);
  if (scratch) {
    shadow.setShared(true);
    return shadow;
  }
  shadow->setDiscardableAttr(kZeroedMark, builder.getUnitAttr());
  builder.setInsertionPoint(kernel.getBody()->getTerminator());
  SettleOp::create(builder, loc, fold, shadow, array);
  return shadow;
}

static void redirect(Operation *access, Value shadow, StringRef fold) {
  auto load = dyn_cast<LoadOp>(access);
  if (load && load.getEdge() == Edge::Clamp)
    applyClamp(load);
  OpBuilder builder(access);
  ArrayType type = getArrayType(getAccessedArray(access));
  Limbs limbs(builder, access->getLoc(), type.getElement(), fold);
  Formulas place = getFormulas(access);
  if (isa<StoreOp>(access))
    return limbs.clear(shadow, place, type.getParts());
  if (load)
    return replaceOp(
        load, limbs.read(shadow, place, builder.clone(*load)->getResults()));
  limbs.accumulate(shadow, place, cast<AccumulateOp>(access).getValue());
  access->erase();
}

static bool isSharedByThreads(AccumulateOp op) {
  if (auto scratch = op.getArray().getDefiningOp<ScratchOp>())
    return scratch.getShared();
  return !op.getOwned() || Team(op).getSize() > 1;
}

LogicalResult shadow(KernelOp kernel, const Recipe &recipe) {
  if (!recipe.machine.isGpu)
    return success();
  for (auto &[array, ops] : findFloatAccumulations(kernel)) {
    if (!isSharedByThreads(ops.front()))
      continue;
    ops.front().emitRemark("accumulated in integers: threads share elements");
    StringRef fold = ops.front().getFold();
    SmallVector<Operation *> accesses(array.getUsers());
    Value limbs = createShadow(kernel, array, fold);
    for (Operation *access : accesses)
      redirect(access, limbs, fold);
  }
  return success();
}

} // namespace dspk::compiler
