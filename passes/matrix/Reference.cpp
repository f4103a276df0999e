#include "passes/matrix/Reference.h"

#include "passes/matrix/Unit.h"

namespace dspk::compiler {

using namespace arith;

/// The bits that a float32 has beyond those of a 16-bit float, and that a
/// float64 has beyond those of a float32.
static constexpr int64_t kBeyondHalf = 13, kBeyondFloat = 29;
/// How the biases of the exponents differ, in a 16-bit float's bits.
static constexpr int64_t kBiasGap = (127 - 15) << 10;
static constexpr int64_t kHalfSign = 0x8000, kLeastNormalHalf = 0x400;
static constexpr double kHalfStep = 0x1p-24;

namespace {
/// Arithmetic on words, with constants as they come.
struct WordBuilder : ImplicitLocOpBuilder {
  explicit WordBuilder(Operation *op)
      : ImplicitLocOpBuilder(op->getLoc(), op) {}

  Value number(int64_t value) {
    return createInteger(*this, getLoc(), getI32Type(), value);
  }
  Value real(double value) {
    return createConstant(*this, getLoc(), getF32Type(), value);
  }
  template <typename OpT>
  Value apply(Value word, int64_t constant) {
    return OpT::create(*this, word, number(constant));
  }

  /// Rounds a float within the range of the halves to the nearest.
  Value toHalf(Value value) {
    Value size = math::AbsFOp::create(*this, value);
    Value bits = BitcastOp::create(*this, getI32Type(), size);
    Value isOdd = apply<AndIOp>(apply<ShRUIOp>(bits, kBeyondHalf), 1);
    Value rounded = apply<AddIOp>(AddIOp::create(*this, bits, isOdd),
                                  (1 << (kBeyondHalf - 1)) - 1);
    Value normal =
        apply<SubIOp>(apply<ShRUIOp>(rounded, kBeyondHalf), kBiasGap);
    Value steps = FPToSIOp::create(
        *this, getI32Type(),
        math::RoundEvenOp::create(
            *this, MulFOp::create(*this, size, real(1 / kHalfStep))));
    Value isSmall = CmpFOp::create(*this, CmpFPredicate::OLT, size,
                                   real(kLeastNormalHalf * kHalfStep));
    Value sign = apply<AndIOp>(
        apply<ShRUIOp>(BitcastOp::create(*this, getI32Type(), value), 16),
        kHalfSign);
    return OrIOp::create(*this, sign,
                         SelectOp::create(*this, isSmall, steps, normal));
  }

  /// The finite half in the low or the high bits of a word.
  Value fromHalf(Value word, bool isSecond) {
    Value half = isSecond ? apply<ShRUIOp>(word, 16) : word;
    Value bits = apply<AndIOp>(half, kHalfSign - 1);
    Value normal = BitcastOp::create(
        *this, getF32Type(),
        apply<ShLIOp>(apply<AddIOp>(bits, kBiasGap), kBeyondHalf));
    Value small = MulFOp::create(
        *this, SIToFPOp::create(*this, getF32Type(), bits), real(kHalfStep));
    Value size =
        SelectOp::create(*this,
                         CmpIOp::create(*this, CmpIPredicate::ult, bits,
                                        number(kLeastNormalHalf)),
                         small, normal);
    Value isNegative = CmpIOp::create(
        *this, CmpIPredicate::ne, apply<AndIOp>(half, kHalfSign), number(0));
    return SelectOp::create(*this, isNegative, NegFOp::create(*this, size),
                            size);
  }

  /// The terms in one element of an operand, in the type `sum`.
  Values loadTerms(Value array, const IndexExpr &offset, Type sum) {
    Value held =
        LoadOp::create(*this, array, Formulas{{offset}, {}}).getResult(0);
    if (held.getType().isInteger(32))
      return {ExtFOp::create(*this, sum, fromHalf(held, false)),
              ExtFOp::create(*this, sum, fromHalf(held, true))};
    return {sum.isF64() ? held : ExtSIOp::create(*this, sum, held)};
  }
};
} // namespace

/// Sums of halves are exact until they are rounded toward zero, once.
static void emulate(MultiplyOp op) {
  WordBuilder builder(op);
  Location loc = op.getLoc();
  Type type = getElementTypeOrSelf(op.getType()),
       sum = type.isF32() ? builder.getF64Type() : type;
  Type element = getArrayType(op.getLeft()).getElement();
  int64_t line = unit::count(unit::kLineBytes, element);
  std::array<IndexExpr, 2> corner = unit::getCorner(
      mod(Atom(ThreadIdOp::create(builder, builder.getIndexType())),
          unit::kThreads));
  Values held = op.getAddend() ? toScalars(builder, op.getAddend())
                               : Values(getWidth(op.getType()),
                                        createConstant(builder, loc, sum, 0));

  for (ArrayRef<int64_t> steps = op.getSteps(); !steps.empty();
       steps = steps.drop_front(2)) {
    auto addColumn = [&](const IndexExpr &column, Values next) {
      std::map<std::pair<unsigned, int64_t>, Values> loaded;
      auto getTerms = [&](unsigned side, int64_t i) -> const Values & {
        int64_t row =
            unit::getPlace(i, static_cast<int64_t>(op.getColumns()))[side];
        Values &terms = loaded[{side, row}];
        if (terms.empty())
          terms = builder.loadTerms(
              op.getOperand(2 * side),
              IndexExpr::of(op.getOperand(2 * side + 1)) +
                  steps[side] / line * line +
                  unit::locate(builder, element, corner[side] + row,
                               column + steps[side] % line,
                               [&](const IndexExpr &expr) -> Value {
                                 return IndexOp::create(builder, expr);
                               }),
              sum);
        return terms;
      };
      for (int64_t i = 0; i < std::ssize(next); ++i) {
        const Values &lefts = getTerms(0, i), &rights = getTerms(1, i);
        for (auto [left, right] : llvm::zip(lefts, rights))
          next[i] =
              sum.isF64()
                  ? Value(math::FmaOp::create(builder, left, right, next[i]))
                  : AddIOp::create(builder, next[i],
                                   MulIOp::create(builder, left, right));
      }
      return next;
    };
    held = createLoop(builder, loc, "matrix.term", unit::getStep(element), held,
                      addColumn)
               .getResults();
  }
  if (sum != type)
    for (Value &value : held) {
      Type bits = builder.getI64Type();
      Value kept = AndIOp::create(
          builder, BitcastOp::create(builder, bits, value),
          createInteger(builder, loc, bits, -(int64_t{1} << kBeyondFloat)));
      value = TruncFOp::create(builder, type,
                               BitcastOp::create(builder, sum, kept));
    }
  replaceOp(op, fromScalars(builder, held));
}

void emulateMatrixUnit(KernelOp kernel) {
  llvm::for_each(collect<MultiplyOp>(kernel), emulate);
  for (AwaitOp op : collect<AwaitOp>(kernel))
    replaceOp(op, op.getProduct());
  for (CopyOp op : collect<CopyOp>(kernel)) {
    OpBuilder builder(op);
    auto at = [](Value offset) {
      return Formulas{{IndexExpr::of(offset) + Atom::lane()}, {}};
    };
    auto load =
        LoadOp::create(builder, op.getLoc(), op.getSource(), at(op.getFrom()),
                       unit::count(static_cast<int64_t>(op.getBytes()),
                                   getArrayType(op.getSource()).getElement()));
    StoreOp::create(builder, op.getLoc(), load.getResults(), op.getTarget(),
                    at(op.getTo()));
    op.erase();
  }
  for (PublishOp op : collect<PublishOp>(kernel))
    op.erase();
  for (ToHalvesOp op : collect<ToHalvesOp>(kernel)) {
    WordBuilder builder(op);
    Value first = builder.toHalf(op.getFirst()),
          second = builder.apply<ShLIOp>(builder.toHalf(op.getSecond()), 16);
    replaceOp(op, Value(OrIOp::create(builder, first, second)));
  }
  for (FromHalvesOp op : collect<FromHalvesOp>(kernel)) {
    WordBuilder builder(op);
    replaceOp(op, {builder.fromHalf(op.getWord(), false),
                   builder.fromHalf(op.getWord(), true)});
  }
}

} // namespace dspk::compiler
