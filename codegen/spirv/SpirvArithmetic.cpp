#include "codegen/spirv/SpirvArithmetic.h"

namespace dspk::compiler {

using namespace spirv;
using arith::CmpFPredicate;
using arith::CmpIPredicate;

namespace {
class LaneTranslator {
public:
  LaneTranslator(SpirvBuilder &builder, Type type, ArrayRef<Value> operands)
      : builder(builder), type(type), operands(operands) {}
  Value translate(Operation *op);

private:
  /// The same operands and result type, under another opcode.
  template <typename OpT>
  Value as() {
    return builder.make<OpT>(type, operands);
  }
  /// Without NoContraction, drivers fuse and reassociate.
  template <typename OpT>
  Value asExact() {
    Value result = as<OpT>();
    result.getDefiningOp()->setAttr("no_contraction", builder.getUnitAttr());
    return result;
  }
  template <typename OpT>
  Value test(ValueRange values) {
    return builder.make<OpT>(builder.getI1Type(), values);
  }
  Value getBits(Value value) {
    return builder.bitcast(
        value, builder.getIntegerType(value.getType().getIntOrFloatBitWidth()));
  }

  Value getLowWord(Value value) {
    return builder.resize(value, builder.getI32Type(), /*isSigned=*/false);
  }
  Value getHighWord(Value value) {
    return getLowWord(
        builder.apply<ShiftRightLogicalOp>(value, builder.constant(type, 32)));
  }
  Value joinWords(Value low, Value high) {
    return builder.bitcast(builder.make<CompositeConstructOp>(
                               VectorType::get(2, low.getType()), {low, high}),
                           type);
  }

  template <typename OpT>
  Value addOrSubtract();
  Value mask();
  Value countInWord(Operation *op, Value word, int64_t bits);
  Value countBits(Operation *op);
  Value translateOnBooleans(Operation *op);
  Value compareNarrowly(CmpIPredicate predicate);
  Value compare(CmpIPredicate predicate);
  Value compare(CmpFPredicate predicate);
  Value pick(bool least, bool propagatesNan);
  Value copySign(Value magnitude, Value sign);
  Value truncate();
  Value divide();
  Value takeRemainder();

  SpirvBuilder &builder;
  Type type;
  ArrayRef<Value> operands;
};
} // namespace

/// 64 bits take a word at a time. NVIDIA's driver 580 loses the sign of some
/// 64-bit sums that have a negated, shifted term, such as a - 2 b.
template <typename OpT>
Value LaneTranslator::addOrSubtract() {
  if (!type.isInteger(64))
    return as<OpT>();
  Value left = getLowWord(operands[0]), right = getLowWord(operands[1]),
        lower = builder.apply<OpT>(left, right);
  Value carry = getLowWord(
      test<ULessThanOp>({std::is_same_v<OpT, IAddOp> ? lower : left, right}));
  Value leftHigh = getHighWord(operands[0]);
  Value upper = builder.apply<OpT>(
      builder.apply<OpT>(leftHigh, getHighWord(operands[1])), carry);
  return joinWords(lower, upper);
}

/// The same driver takes the lowest bit of a loop's 64-bit counter to be set.
Value LaneTranslator::mask() {
  if (!type.isInteger(64))
    return as<BitwiseAndOp>();
  SmallVector<Value, 2> low, high;
  for (Value operand : operands) {
    low.push_back(getLowWord(operand));
    high.push_back(getHighWord(operand));
  }
  Value lower = builder.apply<BitwiseAndOp>(low[0], low[1]);
  return joinWords(lower, builder.apply<BitwiseAndOp>(high[0], high[1]));
}

/// What the bit count `op` gives for a number of `bits`, extended with zeros.
Value LaneTranslator::countInWord(Operation *op, Value word, int64_t bits) {
  auto number = [&](int64_t n) { return builder.constant(word.getType(), n); };
  // The highest bit of 0 is at -1.
  if (isa<math::CountLeadingZerosOp>(op))
    return builder.apply<ISubOp>(
        number(bits - 1), builder.make<GLFindUMsbOp>(word.getType(), word));
  if (isa<math::CtPopOp>(op))
    return builder.make<BitCountOp>(word.getType(), word);
  Value belowLowest =
      builder.apply<BitwiseAndOp>(builder.apply<BitwiseXorOp>(word, number(-1)),
                                  builder.apply<ISubOp>(word, number(1)));
  return builder.apply<GLUMinOp>(
      builder.make<BitCountOp>(word.getType(), belowLowest), number(bits));
}

/// Vulkan counts only in words.
Value LaneTranslator::countBits(Operation *op) {
  int64_t bits = type.getIntOrFloatBitWidth();
  Value count =
      countInWord(op, getLowWord(operands[0]), std::min<int64_t>(bits, 32));
  if (bits == 64) {
    Value next = countInWord(op, getHighWord(operands[0]), 32);
    if (isa<math::CountLeadingZerosOp>(op))
      std::swap(count, next);
    Value sum = builder.apply<IAddOp>(count, next);
    Value isEmpty =
        test<IEqualOp>({count, builder.constant(count.getType(), 32)});
    count = isa<math::CtPopOp>(op) ? sum : builder.select(isEmpty, sum, count);
  }
  return builder.resize(count, type, /*isSigned=*/false);
}

/// Compares a widened integer with a constant at the integer's own width, or
/// gives null. Mesa 22 does the same itself, and gets negative numbers wrong.
Value LaneTranslator::compareNarrowly(CmpIPredicate predicate) {
  for (size_t side : {0, 1}) {
    auto widened = operands[side].getDefiningOp<SConvertOp>();
    APInt constant;
    if (!widened || !matchPattern(operands[1 - side], m_ConstantInt(&constant)))
      continue;
    Value narrow = widened.getOperand();
    unsigned bits = narrow.getType().getIntOrFloatBitWidth();
    if (bits > constant.getBitWidth() || !constant.isSignedIntN(bits))
      continue;
    std::array<Value, 2> sides = {narrow, narrow};
    sides[1 - side] =
        builder.constant(narrow.getType(), constant.getSExtValue());
    return LaneTranslator(builder, type, sides).compare(predicate);
  }
  return {};
}

Value LaneTranslator::compare(CmpIPredicate predicate) {
  if (Value result = compareNarrowly(predicate))
    return result;
  switch (predicate) {
  case CmpIPredicate::eq:
    return as<IEqualOp>();
  case CmpIPredicate::ne:
    return as<INotEqualOp>();
  case CmpIPredicate::slt:
    return as<SLessThanOp>();
  case CmpIPredicate::sle:
    return as<SLessThanEqualOp>();
  case CmpIPredicate::sgt:
    return as<SGreaterThanOp>();
  case CmpIPredicate::sge:
    return as<SGreaterThanEqualOp>();
  case CmpIPredicate::ult:
    return as<ULessThanOp>();
  case CmpIPredicate::ule:
    return as<ULessThanEqualOp>();
  case CmpIPredicate::ugt:
    return as<UGreaterThanOp>();
  case CmpIPredicate::uge:
    return as<UGreaterThanEqualOp>();
  }
  llvm_unreachable("unknown predicate");
}

Value LaneTranslator::compare(CmpFPredicate predicate) {
  switch (predicate) {
  case CmpFPredicate::AlwaysFalse:
    return builder.constant(type, 0);
  case CmpFPredicate::AlwaysTrue:
    return builder.constant(type, 1);
  case CmpFPredicate::OEQ:
    return as<FOrdEqualOp>();
  case CmpFPredicate::ONE:
    return as<FOrdNotEqualOp>();
  case CmpFPredicate::OLT:
    return as<FOrdLessThanOp>();
  case CmpFPredicate::OLE:
    return as<FOrdLessThanEqualOp>();
  case CmpFPredicate::OGT:
    return as<FOrdGreaterThanOp>();
  case CmpFPredicate::OGE:
    return as<FOrdGreaterThanEqualOp>();
  case CmpFPredicate::UEQ:
    return as<FUnordEqualOp>();
  case CmpFPredicate::UNE:
    return as<FUnordNotEqualOp>();
  case CmpFPredicate::ULT:
    return as<FUnordLessThanOp>();
  case CmpFPredicate::ULE:
    return as<FUnordLessThanEqualOp>();
  case CmpFPredicate::UGT:
    return as<FUnordGreaterThanOp>();
  case CmpFPredicate::UGE:
    return as<FUnordGreaterThanEqualOp>();
  // OpOrdered and OpUnordered are for OpenCL only.
  case CmpFPredicate::UNO:
    return test<LogicalOrOp>(
        {test<IsNanOp>(operands[0]), test<IsNanOp>(operands[1])});
  case CmpFPredicate::ORD:
    return test<LogicalNotOp>(compare(CmpFPredicate::UNO));
  }
  llvm_unreachable("unknown predicate");
}

/// GLSL's FMin and FMax promise nothing about NaN or the sign of zero.
Value LaneTranslator::pick(bool least, bool propagatesNan) {
  Value lhs = operands[0], rhs = operands[1];
  Value wins = least ? test<FOrdLessThanOp>(operands)
                     : test<FOrdGreaterThanOp>(operands);
  wins = test<LogicalOrOp>({wins, test<IsNanOp>(propagatesNan ? lhs : rhs)});
  Value winner = builder.select(wins, lhs, rhs);
  if (!propagatesNan)
    return winner;
  // Equal numbers differ at most in the sign of zero.
  Value left = getBits(lhs), right = getBits(rhs);
  Value tied = builder.bitcast(least ? builder.apply<BitwiseOrOp>(left, right)
                                     : builder.apply<BitwiseAndOp>(left, right),
                               type);
  return builder.select(test<FOrdEqualOp>(operands), tied, winner);
}

Value LaneTranslator::copySign(Value magnitude, Value sign) {
  auto keep = [&](Value value, int64_t mask) {
    Value bits = getBits(value);
    return builder.apply<BitwiseAndOp>(bits,
                                       builder.constant(bits.getType(), mask));
  };
  int64_t signBit = llvm::minIntN(type.getIntOrFloatBitWidth());
  Value rest = keep(magnitude, ~signBit);
  return builder.bitcast(builder.apply<BitwiseOrOp>(rest, keep(sign, signBit)),
                         type);
}

/// The dialect lacks GLSL's Trunc.
/// Vulkan may multiply by the reciprocal, which for the largest divisors is
/// subnormal, and flushed to 0. A quarter of each number avoids that.
Value LaneTranslator::divide() {
  auto number = [&](double value) {
    return builder.constant(builder.getFloatAttr(type, value));
  };
  Value isHuge =
      test<FOrdGreaterThanOp>({builder.make<GLFAbsOp>(type, operands[1]),
                               number(type.isF32() ? 0x1p126 : 0x1p1022)});
  Value scale = builder.select(isHuge, number(0.25), number(1));
  SmallVector<Value, 2> scaled;
  for (Value operand : operands)
    scaled.push_back(
        LaneTranslator(builder, type, {operand, scale}).asExact<FMulOp>());
  return LaneTranslator(builder, type, scaled).asExact<FDivOp>();
}

Value LaneTranslator::truncate() {
  return copySign(builder.make<GLFloorOp>(type, as<GLFAbsOp>()), operands[0]);
}

/// Vulkan leaves OpSRem undefined for negative operands.
Value LaneTranslator::takeRemainder() {
  return builder.apply<ISubOp>(
      operands[0], builder.apply<IMulOp>(as<SDivOp>(), operands[1]));
}

static bool readsSigned(Operation *op) {
  using enum CmpIPredicate;
  if (auto comparison = dyn_cast<arith::CmpIOp>(op))
    return llvm::is_contained({slt, sle, sgt, sge}, comparison.getPredicate());
  return isa<arith::DivSIOp, arith::RemSIOp, arith::MinSIOp, arith::MaxSIOp,
             arith::ShRSIOp, arith::ExtSIOp, arith::IndexCastOp,
             arith::SIToFPOp>(op);
}

/// SPIR-V's booleans are no integers, so all but logic is done in 32 bits.
Value LaneTranslator::translateOnBooleans(Operation *op) {
  if (isa<arith::AndIOp>(op))
    return as<LogicalAndOp>();
  if (isa<arith::OrIOp>(op))
    return as<LogicalOrOp>();
  if (isa<arith::XOrIOp>(op))
    return as<LogicalNotEqualOp>();
  Type word = builder.getI32Type();
  auto widened = llvm::map_to_vector(operands, [&](Value operand) {
    return operand.getType().isInteger(1)
               ? builder.resize(operand, word, readsSigned(op))
               : operand;
  });
  if (!type.isInteger(1) || isa<arith::CmpIOp>(op))
    return LaneTranslator(builder, type, widened).translate(op);
  Value result = LaneTranslator(builder, word, widened).translate(op);
  return result ? builder.resize(result, type, /*isSigned=*/false) : result;
}

Value LaneTranslator::translate(Operation *op) {
  if (isa<arith::SelectOp>(op))
    return as<SelectOp>();
  if (operands[0].getType().isInteger(1) ||
      (type.isInteger(1) && !isa<arith::CmpIOp, arith::CmpFOp>(op)))
    return translateOnBooleans(op);
  return TypeSwitch<Operation *, Value>(op)
      .Case([&](arith::AddIOp) { return addOrSubtract<IAddOp>(); })
      .Case([&](arith::SubIOp) { return addOrSubtract<ISubOp>(); })
      .Case([&](arith::MulIOp) { return as<IMulOp>(); })
      .Case([&](arith::DivSIOp) { return as<SDivOp>(); })
      .Case([&](arith::DivUIOp) { return as<UDivOp>(); })
      .Case([&](arith::RemSIOp) { return takeRemainder(); })
      .Case([&](arith::RemUIOp) { return as<UModOp>(); })
      .Case([&](arith::AndIOp) { return mask(); })
      .Case([&](arith::OrIOp) { return as<BitwiseOrOp>(); })
      .Case([&](arith::XOrIOp) { return as<BitwiseXorOp>(); })
      .Case([&](arith::ShLIOp) { return as<ShiftLeftLogicalOp>(); })
      .Case([&](arith::ShRSIOp) { return as<ShiftRightArithmeticOp>(); })
      .Case([&](arith::ShRUIOp) { return as<ShiftRightLogicalOp>(); })
      .Case([&](arith::MinSIOp) { return as<GLSMinOp>(); })
      .Case([&](arith::MaxSIOp) { return as<GLSMaxOp>(); })
      .Case([&](arith::MinUIOp) { return as<GLUMinOp>(); })
      .Case([&](arith::MaxUIOp) { return as<GLUMaxOp>(); })
      .Case([&](math::AbsIOp) { return as<GLSAbsOp>(); })
      .Case<math::CtPopOp, math::CountLeadingZerosOp,
            math::CountTrailingZerosOp>(
          [&](Operation *) { return countBits(op); })
      .Case([&](arith::AddFOp) { return asExact<FAddOp>(); })
      .Case([&](arith::SubFOp) { return asExact<FSubOp>(); })
      .Case([&](arith::MulFOp) { return asExact<FMulOp>(); })
      .Case([&](arith::DivFOp) { return divide(); })
      .Case([&](arith::NegFOp) { return asExact<FNegateOp>(); })
      .Case([&](math::FmaOp) { return asExact<GLFmaOp>(); })
      .Case([&](arith::MinimumFOp) { return pick(true, true); })
      .Case([&](arith::MaximumFOp) { return pick(false, true); })
      .Case([&](arith::MinNumFOp) { return pick(true, false); })
      .Case([&](arith::MaxNumFOp) { return pick(false, false); })
      .Case([&](math::SqrtOp) { return as<GLSqrtOp>(); })
      .Case([&](math::AbsFOp) { return as<GLFAbsOp>(); })
      .Case([&](math::FloorOp) { return as<GLFloorOp>(); })
      .Case([&](math::CeilOp) { return as<GLCeilOp>(); })
      .Case([&](math::RoundEvenOp) { return as<GLRoundEvenOp>(); })
      .Case([&](math::TruncOp) { return truncate(); })
      .Case(
          [&](math::CopySignOp) { return copySign(operands[0], operands[1]); })
      .Case<arith::CmpIOp, arith::CmpFOp>(
          [&](auto comparison) { return compare(comparison.getPredicate()); })
      .Case<arith::ExtSIOp, arith::ExtUIOp, arith::TruncIOp, arith::IndexCastOp,
            arith::IndexCastUIOp>([&](Operation *) {
        return builder.resize(operands[0], type, readsSigned(op));
      })
      .Case<arith::ExtFOp, arith::TruncFOp>(
          [&](Operation *) { return as<FConvertOp>(); })
      .Case([&](arith::SIToFPOp) { return as<ConvertSToFOp>(); })
      .Case([&](arith::UIToFPOp) { return as<ConvertUToFOp>(); })
      .Case([&](arith::FPToSIOp) { return as<ConvertFToSOp>(); })
      .Case([&](arith::FPToUIOp) { return as<ConvertFToUOp>(); })
      .Case(
          [&](arith::BitcastOp) { return builder.bitcast(operands[0], type); })
      .Default(Value());
}

Value translateLane(SpirvBuilder &builder, Operation *op,
                    ArrayRef<Value> operands) {
  Type type = builder.getLaneType(op->getResult(0).getType());
  return LaneTranslator(builder, type, operands).translate(op);
}

} // namespace dspk::compiler
