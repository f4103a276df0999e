#include "passes/math/GenericOps.h"

#include "passes/math/TypeConversions.h"
#include "passes/transforms/Fold.h"

namespace dspk::compiler {

using namespace arith;

Value createComparison(OpBuilder &builder, Location loc, Order order, Value lhs,
                       Value rhs, bool isUnsigned) {
  using enum CmpFPredicate;
  using enum CmpIPredicate;
  static constexpr CmpFPredicate kFloat[] = {OLT, OLE, OEQ, UNE, OGE, OGT};
  static constexpr CmpIPredicate kSigned[] = {slt, sle, eq, ne, sge, sgt};
  static constexpr CmpIPredicate kUnsigned[] = {ult, ule, eq, ne, uge, ugt};
  size_t which = llvm::to_underlying(order);
  if (isa<FloatType>(lhs.getType()))
    return CmpFOp::create(builder, loc, kFloat[which], lhs, rhs);
  return CmpIOp::create(builder, loc, (isUnsigned ? kUnsigned : kSigned)[which],
                        lhs, rhs);
}

/// A float's key is the middle of the range, plus or minus its magnitude. Only
/// integers are used, so a device that flushes subnormals still orders them.
static Value lowerKey(ImplicitLocOpBuilder &builder, KeyOp op, Type number) {
  Location loc = op.getLoc();
  unsigned bits = number.getIntOrFloatBitWidth();
  Type integer = builder.getIntegerType(bits);
  auto constant = [&](int64_t value) {
    return createInteger(builder, loc, integer, value);
  };
  auto resize = [&](Value value, Type to) {
    Type from = builder.getIntegerType(value.getType().getIntOrFloatBitWidth(),
                                       /*isSigned=*/false);
    return createCast(builder, loc, value, from, to);
  };
  Value middle = constant(llvm::minIntN(bits)), zero = constant(0);
  Value value =
      op.getInverse() ? resize(op.getValue(), integer) : op.getValue();
  auto real = dyn_cast<FloatType>(number);
  if (!real)
    return resize(number.isUnsignedInteger()
                      ? value
                      : XOrIOp::create(builder, value, middle),
                  op.getType());

  if (op.getInverse()) {
    Value positive = CmpIOp::create(builder, CmpIPredicate::slt, value, zero);
    Value above = XOrIOp::create(builder, value, middle);
    Value below = SubIOp::create(builder, zero, value);
    return BitcastOp::create(builder, real,
                             SelectOp::create(builder, positive, above, below));
  }
  Value raw = BitcastOp::create(builder, integer, value);
  Value negative = CmpIOp::create(builder, CmpIPredicate::slt, raw, zero);
  Value below = SubIOp::create(builder, zero, raw);
  Value key = SelectOp::create(builder, negative, below,
                               XOrIOp::create(builder, raw, middle));
  Value magnitude = AndIOp::create(builder, raw, constant(llvm::maxIntN(bits)));
  Value infinity = constant(APFloat::getInf(real.getFloatSemantics())
                                .bitcastToAPInt()
                                .getSExtValue());
  Value isNan =
      CmpIOp::create(builder, CmpIPredicate::sgt, magnitude, infinity);
  return resize(SelectOp::create(builder, isNan, constant(-1), key),
                op.getType());
}

template <typename T>
static double getLimit(Limit which) {
  using Limits = std::numeric_limits<T>;
  constexpr double kValues[] = {-Limits::infinity(), Limits::infinity(),
                                Limits::epsilon(), Limits::min()};
  return kValues[llvm::to_underlying(which)];
}

static Value lowerLimit(OpBuilder &builder, LimitOp op, Type type) {
  Limit which = op.getWhich();
  if (isa<FloatType>(type))
    return createConstant(builder, op.getLoc(), type,
                          type.isF32() ? getLimit<float>(which)
                                       : getLimit<double>(which));
  unsigned bits = type.getIntOrFloatBitWidth();
  int64_t least = type.isUnsignedInteger() ? 0 : llvm::minIntN(bits);
  return createInteger(builder, op.getLoc(), op.getType(),
                       which == Limit::Min   ? least
                       : which == Limit::Max ? ~least
                                             : 1);
}

static Value lowerCombine(ImplicitLocOpBuilder &builder, CombineOp op,
                          Type type) {
  if (type.isUnsignedInteger() && op.getFold() == "min")
    return MinUIOp::create(builder, op.getLhs(), op.getRhs());
  if (type.isUnsignedInteger() && op.getFold() == "max")
    return MaxUIOp::create(builder, op.getLhs(), op.getRhs());
  return Fold(op, op.getFold())
      .apply(builder, op.getLoc(), op.getLhs(), op.getRhs())
      .front();
}

void lowerGenericOps(KernelOp kernel, unsigned indexBits) {
  struct Typed {
    Operation *op;
    Type from, to;
  };
  SmallVector<Typed> found;
  kernel.walk([&](Operation *op) {
    if (isa<CastOp, IndexCastOp, KeyOp, LimitOp, CompareOp, CombineOp>(op))
      found.push_back(
          {op, op->getNumOperands() ? op->getOperand(0).getType() : Type(),
           op->getResult(0).getType()});
  });
  auto dropSigns = [](ValueRange values) {
    for (Value value : values)
      value.setType(getSignless(value.getType()));
  };
  kernel.walk([&](Operation *op) { dropSigns(op->getResults()); });
  kernel.walk([&](Block *block) { dropSigns(block->getArguments()); });

  for (const auto &[op, from, to] : found) {
    Location loc = op->getLoc();
    ImplicitLocOpBuilder builder(loc, op);
    replaceOp(
        op,
        TypeSwitch<Operation *, Value>(op)
            .Case([&](KeyOp key) {
              return lowerKey(builder, key, key.getInverse() ? to : from);
            })
            .Case([&](LimitOp limit) { return lowerLimit(builder, limit, to); })
            .Case([&](CombineOp combine) {
              return lowerCombine(builder, combine, to);
            })
            .Case([&](CompareOp compare) {
              return createComparison(builder, loc, compare.getOrder(),
                                      compare.getLhs(), compare.getRhs(),
                                      from.isUnsignedInteger());
            })
            .Default([&](Operation *) {
              return createCast(builder, loc, op->getOperand(0), from, to,
                                indexBits);
            }));
  }
}

} // namespace dspk::compiler
