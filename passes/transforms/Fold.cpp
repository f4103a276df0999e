#include "passes/transforms/Fold.h"

namespace dspk::compiler {

Fold::Fold(Operation *user, StringRef name) : name(name) {
  if (!isSimpleFold(name))
    for (CombinerOp op : user->getParentOfType<KernelOp>().getOps<CombinerOp>())
      if (op.getFold() == name)
        combiner = op;
}

bool Fold::commutes() const {
  return !combiner || CombinerOp(combiner).getCommutative();
}

static Value getSimpleIdentity(OpBuilder &builder, Location loc, StringRef name,
                               Type type) {
  if (name == "add")
    return createConstant(builder, loc, type, 0);
  Type scalar = getElementTypeOrSelf(type);
  if (isa<FloatType>(scalar))
    return createConstant(builder, loc, type,
                          name == "min" ? INFINITY : -INFINITY);
  unsigned bits = scalar.getIntOrFloatBitWidth();
  return createInteger(builder, loc, type,
                       name == "min" ? llvm::maxIntN(bits)
                                     : llvm::minIntN(bits));
}

Values Fold::getIdentity(OpBuilder &builder, Location loc,
                         TypeRange types) const {
  Values identity;
  IRMapping mapping;
  for (auto [i, type] : llvm::enumerate(types)) {
    if (!combiner) {
      identity.push_back(getSimpleIdentity(builder, loc, name, type));
      continue;
    }
    Value model = CombinerOp(combiner).getBody()->getTerminator()->getOperand(
        types.size() + i);
    identity.push_back(
        broadcast(builder,
                  cloneSlice(
                      builder, model, [](Value) { return true; }, mapping),
                  getWidth(type)));
  }
  return identity;
}

template <typename FloatOp, typename IntOp>
static Value createEither(OpBuilder &builder, Location loc, Value lhs,
                          Value rhs) {
  if (isa<FloatType>(getElementTypeOrSelf(lhs)))
    return FloatOp::create(builder, loc, lhs, rhs);
  return IntOp::create(builder, loc, lhs, rhs);
}

Values Fold::apply(OpBuilder &builder, Location loc, ValueRange earlier,
                   ValueRange later) const {
  using namespace arith;
  Values results;
  if (!combiner) {
    auto create = name == "add"   ? createEither<AddFOp, AddIOp>
                  : name == "min" ? createEither<MinimumFOp, MinSIOp>
                                  : createEither<MaximumFOp, MaxSIOp>;
    for (auto [a, b] : llvm::zip(earlier, later))
      results.push_back(create(builder, loc, a, b));
    return results;
  }

  Block *body = CombinerOp(combiner).getBody();
  int64_t width = getWidth(earlier.front().getType());
  IRMapping mapping;
  mapping.map(body->getArguments(), earlier);
  mapping.map(body->getArguments().drop_front(earlier.size()), later);
  for (Operation &op : body->without_terminator()) {
    for (Value result : builder.clone(op, mapping)->getResults())
      if (op.getNumOperands() == 0)
        mapping.map(op.getResult(0), broadcast(builder, result, width));
      else
        result.setType(withWidth(result.getType(), width));
  }
  for (Value result :
       body->getTerminator()->getOperands().take_front(earlier.size()))
    results.push_back(mapping.lookup(result));
  return results;
}

Values Fold::reduceLanes(OpBuilder &builder, Location loc,
                         Values vectors) const {
  for (int64_t half = getWidth(vectors.front().getType()) / 2; half > 0;
       half /= 2) {
    // Halves are cheaper to take than even and odd lanes, which keep the order.
    auto take = [&](int64_t side) {
      SmallVector<int64_t> lanes;
      for (int64_t lane = 0; lane < half; ++lane)
        lanes.push_back(commutes() ? side * half + lane : 2 * lane + side);
      return llvm::map_to_vector(vectors, [&](Value vector) -> Value {
        if (half == 1)
          return vector::ExtractOp::create(builder, loc, vector, side);
        return vector::ShuffleOp::create(builder, loc, vector, vector, lanes);
      });
    };
    Values earlier = take(0), later = take(1);
    vectors = apply(builder, loc, earlier, later);
  }
  return vectors;
}

Values Fold::shiftLanes(OpBuilder &builder, Location loc, ValueRange vectors,
                        int64_t distance) const {
  int64_t width = getWidth(vectors.front().getType());
  auto lanes =
      llvm::to_vector(llvm::seq(width - distance, 2 * width - distance));
  Values shifted = getIdentity(builder, loc, vectors.getTypes());
  for (auto [filler, vector] : llvm::zip(shifted, vectors))
    filler = vector::ShuffleOp::create(builder, loc, filler, vector, lanes);
  return shifted;
}

Values Fold::scanLanes(OpBuilder &builder, Location loc, Values vectors) const {
  // Each step gives the upper half of every group the last of its lower half.
  // That crosses a CPU's 128-bit lanes less often than shifts would.
  int64_t width = getWidth(vectors.front().getType());
  for (int64_t half = 1; half < width; half *= 2) {
    SmallVector<int64_t> lanes;
    for (int64_t lane = 0; lane < width; ++lane)
      lanes.push_back((lane & half) != 0 ? width + (lane & -half) - 1 : lane);
    Values earlier = getIdentity(builder, loc, ValueRange(vectors).getTypes());
    for (auto [filler, vector] : llvm::zip(earlier, vectors))
      filler = vector::ShuffleOp::create(builder, loc, filler, vector, lanes);
    vectors = apply(builder, loc, earlier, vectors);
  }
  return vectors;
}

} // namespace dspk::compiler
