#include "passes/transforms/Windows.h"

#include "passes/Rewriting.h"
#include "passes/transforms/IndexArithmetic.h"

namespace dspk::compiler {

using namespace arith;

/// x86 permutes the words of a vector by another from AVX2 on.
static constexpr int64_t kLeastPermutedBytes = 32, kWordBytes = 4;

/// Whether the lanes of `expr` differ by a float that arithmetic alone makes.
static bool followsCoordinate(const IndexExpr &expr) {
  llvm::SetVector<Value> sources;
  auto add = [&](Value value) {
    if (value && getWidth(value.getType()) != 0)
      sources.insert(value);
  };
  expr.contains([&](const Atom &leaf) {
    add(leaf.getValue());
    return false;
  });
  bool isRounded = false;
  for (size_t i = 0; i < sources.size(); ++i) {
    Operation *op = sources[i].getDefiningOp();
    if (!op || !isRepeatable(op) || isa<LoadOp>(op))
      return false;
    isRounded |= isa<FPToSIOp>(op);
    llvm::for_each(op->getOperands(), add);
  }
  return isRounded;
}

bool permutesVectors(const Machine &machine, ArrayType type, int64_t width) {
  int64_t bytes = width * kWordBytes;
  return !machine.isGpu && type.getAccess() == Access::In &&
         !type.getComplex() && type.getElementBytes() == kWordBytes &&
         type.getUnitAxis() >= 0 && kLeastPermutedBytes <= bytes &&
         bytes <= machine.vectorBytes;
}

static bool mayLieInWindow(LoadOp load, const Machine &machine) {
  ArrayType type = getArrayType(load.getArray());
  SmallVector<IndexExpr, 2> indices = load.getIndices();
  return permutesVectors(machine, type, getAccessWidth(load)) &&
         llvm::count_if(indices, variesByLane) == 1 &&
         followsCoordinate(indices[type.getUnitAxis()]);
}

/// LLVM makes one instruction of this.
static Value permute(ImplicitLocOpBuilder &builder, Value vector, Value lanes) {
  Values picked = toScalars(builder, lanes);
  for (Value &lane : picked) {
    Value position =
        IndexCastUIOp::create(builder, builder.getIndexType(), lane);
    lane = vector::ExtractOp::create(builder, vector, OpFoldResult(position));
  }
  return fromScalars(builder, picked);
}

static void pickFromWindow(LoadOp load) {
  Location loc = load.getLoc();
  ImplicitLocOpBuilder builder(loc, load);
  IndexArithmetic arithmetic(builder, loc);
  Value array = load.getArray();
  int64_t width = getAccessWidth(load);
  int axis = getArrayType(array).getUnitAxis();
  Formulas formulas = getFormulas(load);
  IndexExpr place = formulas.indices[axis],
            lastStart = getShape(array)[axis] - 2 * width;
  IndexExpr start = max(
      min(min(arithmetic.atLane(place, 0), arithmetic.atLane(place, width - 1)),
          lastStart),
      0);

  Value wanted = arithmetic.test(formulas.conditions, width),
        offsets = arithmetic.compute(place - start, width);
  Value outside = CmpIOp::create(builder, CmpIPredicate::uge, offsets,
                                 arithmetic.compute(2 * width, width));
  auto any = [&](Value mask) -> IndexExpr {
    return Atom(
        vector::ReductionOp::create(builder, vector::CombiningKind::OR, mask));
  };
  // Only a lane that is on vouches for the row.
  Value fits =
      TestOp::create(builder, loc,
                     {lastStart, any(wanted) - 1,
                      any(AndIOp::create(builder, outside, wanted)) * -1});

  auto pick = [&] {
    Type words = withWidth(builder.getI32Type(), width);
    Value lanes = IndexCastOp::create(builder, words, offsets);
    Value within = AndIOp::create(
        builder, lanes, createInteger(builder, loc, words, width - 1));
    auto fromHalf = [&](int64_t first) {
      Formulas half{formulas.indices, {}};
      half.indices[axis] = start + first + Atom::lane();
      return permute(
          builder,
          LoadOp::create(builder, loc, array, half, width).getResult(0),
          within);
    };
    Value low = fromHalf(0), high = fromHalf(width);
    Value found = SelectOp::create(
        builder, CmpIOp::create(builder, CmpIPredicate::eq, lanes, within), low,
        high);
    return createSelects(builder, loc, wanted, found,
                         createConstant(builder, loc, found.getType(), 0));
  };
  replaceOp(load,
            createIfElse(builder, loc, fits, load.getResultTypes(), pick, [&] {
              return Values(builder.clone(*load)->getResults());
            }));
}

void pickFromWindows(KernelOp kernel, const Machine &machine) {
  for (LoadOp load : collect<LoadOp>(kernel))
    if (mayLieInWindow(load, machine))
      pickFromWindow(load);
}

} // namespace dspk::compiler
