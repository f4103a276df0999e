#include "passes/transforms/IndexArithmetic.h"

#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"

namespace dspk::compiler {

using namespace arith;

/// A lane's step up to which its mask is computed in 32 bits.
static constexpr int64_t kMaxNarrowStep = 1 << 20;
/// The most lanes of 32 bits that a register holds.
static constexpr int64_t kMaxWordLanes = 16;

bool variesByLane(const IndexExpr &expr) {
  return expr.contains([](const Atom &leaf) {
    return !leaf.getValue() || getWidth(leaf.getValue().getType()) != 0;
  });
}

Value IndexArithmetic::constant(int64_t value, int64_t width) {
  return createInteger(builder, loc, withWidth(builder.getIndexType(), width),
                       value);
}

Value IndexArithmetic::getLanes(Type element, int64_t factor, int64_t width) {
  SmallVector<Attribute> lanes;
  for (int64_t lane = 0; lane < width; ++lane)
    lanes.push_back(builder.getIntegerAttr(element, lane * factor));
  return ConstantOp::create(
      builder, loc,
      DenseElementsAttr::get(VectorType::get(width, element), lanes));
}

Value IndexArithmetic::divide(const Atom &atom, int64_t width) {
  bool isMod = atom.getKind() == Atom::Mod;
  Value lhs = compute(atom.getLhs(), width);
  std::optional<int64_t> known = atom.getRhs().getConstant();
  if (known && llvm::isPowerOf2_64(*known))
    return isMod ? make<AndIOp>(lhs, constant(*known - 1, width))
                 : make<ShRSIOp>(lhs, constant(llvm::Log2_64(*known), width));

  // With s = -1 for a negative a and else 0, a floordiv d is ((a ^ s) / d) ^ s.
  Value rhs = compute(atom.getRhs(), width);
  Value zero = constant(0, width);
  Value divisor = make<MaxSIOp>(rhs, constant(1, width));
  Value sign = isProvable(atom.getLhs())
                   ? zero
                   : make<SelectOp>(make<CmpIOp>(CmpIPredicate::slt, lhs, zero),
                                    constant(-1, width), zero);
  Value result =
      make<XOrIOp>(make<DivUIOp>(make<XOrIOp>(lhs, sign), divisor), sign);
  if (isMod)
    result = make<SubIOp>(lhs, make<MulIOp>(result, divisor));
  return make<SelectOp>(make<CmpIOp>(CmpIPredicate::sgt, rhs, zero), result,
                        zero);
}

Value IndexArithmetic::computeAtom(const Atom &atom, int64_t width) {
  if (Value value = atom.getValue()) {
    if (getElementTypeOrSelf(value).isIndex())
      return value;
    return make<SelectOp>(value, constant(1, width), constant(0, width));
  }
  if (!atom.isCompound())
    return getLanes(builder.getIndexType(), 1, width);
  if (atom.getKind() == Atom::FloorDiv || atom.getKind() == Atom::Mod)
    return divide(atom, width);
  Value lhs = compute(atom.getLhs(), width),
        rhs = compute(atom.getRhs(), width);
  return atom.getKind() == Atom::Mul   ? make<MulIOp>(lhs, rhs)
         : atom.getKind() == Atom::Min ? make<MinSIOp>(lhs, rhs)
                                       : make<MaxSIOp>(lhs, rhs);
}

Value IndexArithmetic::compute(const IndexExpr &expr, int64_t width) {
  // Outer terms first, so that their sum can leave the loops; and the constant
  // last, so that copies share the rest and it can join an address.
  std::vector<IndexExpr::Term> terms = expr.getTerms();
  llvm::stable_sort(terms, [](const auto &a, const auto &b) {
    return std::pair(variesByLane(a.atom), getDepth(a.atom)) <
           std::pair(variesByLane(b.atom), getDepth(b.atom));
  });
  Value sum = constant(0, 0);
  for (const auto &[atom, factor] : terms) {
    int64_t termWidth = variesByLane(atom) ? width : 0;
    Value term = make<MulIOp>(computeAtom(atom, termWidth),
                              constant(std::abs(factor), termWidth));
    sum = broadcast(builder, sum, termWidth);
    sum = factor > 0 ? make<AddIOp>(sum, term) : make<SubIOp>(sum, term);
  }
  sum = make<AddIOp>(sum, constant(expr.getOffset(), getWidth(sum.getType())));
  return broadcast(builder, sum, width);
}

Value IndexArithmetic::testOne(const IndexExpr &condition, int64_t width) {
  if (Value flag = (condition + 1).getValue();
      flag && getElementTypeOrSelf(flag).isInteger(1))
    return broadcast(builder, flag, width);
  if (width != 0 && !variesByLane(condition))
    return broadcast(builder, testOne(condition, 0), width);

  int64_t step = condition.getFactor(Atom::lane());
  IndexExpr first = condition - IndexExpr(Atom::lane()) * step;
  if (width != 0 && !variesByLane(first) && std::abs(step) <= kMaxNarrowStep) {
    // Clamped, the scalar part fits lanes of 32 bits, which take half the room.
    // So many lanes that only narrow numbers have them are compared as bytes.
    int64_t reach = std::abs(step) * width;
    Type narrow = builder.getIntegerType(
        width > kMaxWordLanes && reach <= INT8_MAX ? 8 : 32);
    Value room =
        make<IndexCastOp>(narrow, compute(max(min(first, reach), -reach)));
    return make<CmpIOp>(CmpIPredicate::sge, broadcast(builder, room, width),
                        getLanes(narrow, -step, width));
  }
  // Copies of a condition differ in their constant, and so share the rest.
  int64_t offset = condition.getOffset();
  Value rest = compute(condition - offset, width);
  return make<CmpIOp>(CmpIPredicate::sge, rest, constant(-offset, width));
}

Value IndexArithmetic::test(ArrayRef<IndexExpr> conditions, int64_t width) {
  Value all =
      createInteger(builder, loc, withWidth(builder.getI1Type(), width), 1);
  for (const IndexExpr &condition : conditions)
    all = make<AndIOp>(testOne(condition, width), all);
  return all;
}

Value IndexArithmetic::testRanges(ArrayRef<IndexExpr> conditions) {
  SmallVector<IndexExpr> rest;
  Value all = test({});
  for (const IndexExpr &upper : conditions) {
    // Taken as unsigned, a negative index is above every length.
    auto *index = llvm::find_if(rest, [&](const IndexExpr &lower) {
      IndexExpr length = lower + upper + 1;
      return !length.contains(isComputed) && isProvable(length);
    });
    if (index == rest.end()) {
      rest.push_back(upper);
      continue;
    }
    all = make<AndIOp>(all, make<CmpIOp>(CmpIPredicate::ult, compute(*index),
                                         compute(*index + upper + 1)));
    rest.erase(index);
  }
  return make<AndIOp>(all, test(rest));
}

Value IndexArithmetic::testLanes(Lanes lanes, ArrayRef<IndexExpr> conditions,
                                 int64_t width) {
  bool all = lanes == Lanes::All;
  SmallVector<IndexExpr> decisive;
  for (const IndexExpr &condition : conditions) {
    int64_t step = condition.getFactor(Atom::lane());
    if (variesByLane(condition - IndexExpr(Atom::lane()) * step))
      return make<vector::ReductionOp>(all ? vector::CombiningKind::AND
                                           : vector::CombiningKind::OR,
                                       test(conditions, width));
    // The worst lane decides for all, and the best for some.
    addCondition(decisive,
                 atLane(condition, (step > 0) == all ? 0 : width - 1));
  }
  return test(decisive);
}

IndexExpr IndexArithmetic::atLane(const IndexExpr &expr, int64_t lane) {
  return expr.map([&](const Atom &leaf) -> IndexExpr {
    Value value = leaf.getValue();
    if (!value)
      return lane;
    return getWidth(value.getType()) == 0
               ? leaf
               : Atom(make<vector::ExtractOp>(value, lane));
  });
}

} // namespace dspk::compiler
