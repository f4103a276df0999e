#include "passes/Rewriting.h"

#include "passes/Ranges.h"

namespace dspk::compiler {

SmallVector<ParallelOp> collectLevel(Operation *root, Level level) {
  return llvm::filter_to_vector(collect<ParallelOp>(root), [&](ParallelOp op) {
    return op.getLevel() == level;
  });
}

int64_t countLanes(ParallelOp phase) {
  int64_t lanes = 1;
  for (const IndexExpr &count : phase.getIndices())
    lanes *= count.getOffset();
  return lanes;
}

Value getAccessedArray(Operation *op) {
  return isa<LoadOp, StoreOp>(op) ? op->getOperand(0) : Value();
}

int64_t getAccessWidth(Operation *access) {
  return getWidth(
      (isa<LoadOp>(access) ? access->getResult(0) : access->getOperand(1))
          .getType());
}

bool writes(Operation *root, Value array) {
  return llvm::any_of(array.getUsers(), [&](Operation *user) {
    return !isa<LoadOp>(user) && root->isAncestor(user);
  });
}

bool isRepeatable(Operation *op) {
  return op->getNumRegions() == 0 && op->getNumResults() > 0 &&
         isMemoryEffectFree(op);
}

void addConditions(Operation *op, ArrayRef<IndexExpr> conditions) {
  Formulas formulas = getFormulas(op);
  for (const IndexExpr &condition : conditions)
    addCondition(formulas.conditions, condition);
  setFormulas(op, formulas);
}

Values cloneBody(OpBuilder &builder, Block &body, IRMapping &mapping) {
  for (Operation &op : body.without_terminator())
    builder.clone(op, mapping);
  return llvm::map_to_vector(body.getTerminator()->getOperands(), [&](Value v) {
    return mapping.lookupOrDefault(v);
  });
}

LoopOp createLoop(OpBuilder &builder, Location loc, StringRef name,
                  const IndexExpr &count, ValueRange initial,
                  function_ref<Values(const IndexExpr &, ValueRange)> fill) {
  auto loop = LoopOp::create(builder, loc, name, count, initial);
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPoint(loop.getYield());
  loop.getYield()->setOperands(fill(Atom(loop.getIndex()), loop.getCarried()));
  return loop;
}

Values cloneIteration(OpBuilder &builder, LoopOp loop, const IndexExpr &index,
                      ValueRange carried, IRMapping mapping) {
  mapping.map(loop.getIndex(), IndexOp::create(builder, loop.getLoc(), index));
  mapping.map(loop.getCarried(), carried);
  return cloneBody(builder, *loop.getBody(), mapping);
}

Values createIfElse(OpBuilder &builder, Location loc, Value condition,
                    TypeRange types, function_ref<Values()> then,
                    function_ref<Values()> otherwise) {
  auto branch =
      scf::IfOp::create(builder, loc, types, condition,
                        /*addThenBlock=*/false, /*addElseBlock=*/false);
  OpBuilder::InsertionGuard guard(builder);
  builder.createBlock(&branch.getThenRegion());
  scf::YieldOp::create(builder, loc, then());
  if (otherwise) {
    builder.createBlock(&branch.getElseRegion());
    scf::YieldOp::create(builder, loc, otherwise());
  }
  return branch.getResults();
}

Values createIf(OpBuilder &builder, Location loc, Value condition,
                ValueRange otherwise, function_ref<Values()> fill) {
  if (otherwise.empty())
    return createIfElse(builder, loc, condition, {}, fill, nullptr);
  return createIfElse(builder, loc, condition, TypeRange(otherwise), fill,
                      [&] { return Values(otherwise); });
}

SmallVector<IndexExpr> enterParallel(OpBuilder &builder, Location loc,
                                     Level level, ArrayRef<StringRef> names,
                                     ArrayRef<IndexExpr> counts) {
  SmallVector<StringRef> keptNames;
  SmallVector<IndexExpr> keptCounts, indices(counts.size());
  for (auto [name, count] : llvm::zip(names, counts))
    if (count != 1) {
      keptNames.push_back(name);
      keptCounts.push_back(count);
    }
  if (level == Level::Vector && keptCounts.empty())
    return indices;
  Block *body =
      ParallelOp::create(builder, loc, level, keptNames, keptCounts).getBody();
  builder.setInsertionPoint(body->getTerminator());
  unsigned next = 0;
  for (auto [index, count] : llvm::zip(indices, counts))
    if (count != 1)
      index = Atom(body->getArgument(next++));
  return indices;
}

void serialize(ParallelOp parallel) {
  OpBuilder builder(parallel);
  Values indices;
  for (auto [index, count] :
       llvm::zip(parallel.getBody()->getArguments(), parallel.getIndices())) {
    auto loop = LoopOp::create(builder, parallel.getLoc(), getName(index),
                               count, ValueRange());
    indices.push_back(loop.getIndex());
    parallel->moveBefore(loop.getYield());
    builder.setInsertionPoint(parallel);
  }
  inlineBody(parallel, indices);
}

void inlineBody(Operation *op, ValueRange arguments) {
  IRRewriter rewriter(op);
  Block &body = op->getRegion(0).front();
  Operation *yield = body.getTerminator();
  rewriter.inlineBlockBefore(&body, op, arguments);
  replaceOp(op, yield->getOperands());
  yield->erase();
}

void replaceOp(Operation *op, ValueRange results) {
  op->replaceAllUsesWith(results);
  op->erase();
}

static Value createSplat(OpBuilder &builder, Location loc, Type type,
                         TypedAttr value) {
  if (auto vector = dyn_cast<VectorType>(type))
    value = DenseElementsAttr::get(vector, value);
  return arith::ConstantOp::create(builder, loc, value);
}

Value createInteger(OpBuilder &builder, Location loc, Type type,
                    int64_t value) {
  Type scalar = getElementTypeOrSelf(type);
  unsigned bits = scalar.isIndex() ? 64 : scalar.getIntOrFloatBitWidth();
  return createSplat(
      builder, loc, type,
      builder.getIntegerAttr(scalar, APInt(64, value, true).trunc(bits)));
}

Value createConstant(OpBuilder &builder, Location loc, Type type,
                     double value) {
  Type scalar = getElementTypeOrSelf(type);
  if (!isa<FloatType>(scalar))
    return createInteger(builder, loc, type, static_cast<int64_t>(value));
  return createSplat(builder, loc, type, builder.getFloatAttr(scalar, value));
}

Value broadcast(OpBuilder &builder, Value value, int64_t width) {
  if (width == 0 || getWidth(value.getType()) != 0)
    return value;
  return builder.createOrFold<vector::BroadcastOp>(
      value.getLoc(), withWidth(value.getType(), width), value);
}

Value createIdentity(OpBuilder &builder, Location loc, Fold fold, Type type) {
  if (fold == Fold::Add)
    return createConstant(builder, loc, type, 0);
  Type scalar = getElementTypeOrSelf(type);
  if (isa<FloatType>(scalar))
    return createConstant(builder, loc, type,
                          fold == Fold::Min ? INFINITY : -INFINITY);
  unsigned bits = scalar.getIntOrFloatBitWidth();
  return createInteger(builder, loc, type,
                       fold == Fold::Min ? llvm::maxIntN(bits)
                                         : llvm::minIntN(bits));
}

template <typename FloatOp, typename IntOp>
static Value createEither(OpBuilder &builder, Location loc, Value lhs,
                          Value rhs) {
  if (isa<FloatType>(getElementTypeOrSelf(lhs)))
    return FloatOp::create(builder, loc, lhs, rhs);
  return IntOp::create(builder, loc, lhs, rhs);
}

Value createFold(OpBuilder &builder, Location loc, Fold fold, Value lhs,
                 Value rhs) {
  using namespace arith;
  switch (fold) {
  case Fold::Add:
    return createEither<AddFOp, AddIOp>(builder, loc, lhs, rhs);
  case Fold::Min:
    return createEither<MinimumFOp, MinSIOp>(builder, loc, lhs, rhs);
  case Fold::Max:
    return createEither<MaximumFOp, MaxSIOp>(builder, loc, lhs, rhs);
  }
  llvm_unreachable("unknown fold");
}

} // namespace dspk::compiler
