#include "passes/Rewriting.h"

#include "dialect/ir/Opaque.h"
#include "passes/analysis/Ranges.h"

namespace dspk::compiler {

/// An index that passes from one copy of a loop's body to the next becomes
/// opaque beyond so many leaves. A search's bounds would else double in each
/// copy. More lets a few more guards be proved, and slows every pass.
static constexpr int64_t kMaxCarriedLeaves = 16;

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

bool isTeam(Operation *op) {
  auto parallel = dyn_cast<ParallelOp>(op);
  return parallel && !parallel.getLevel() && op->getParentOfType<ParallelOp>();
}

bool isAlarm(Operation *op) {
  auto accumulate = dyn_cast<AccumulateOp>(op);
  if (!accumulate || accumulate.getFold() == "add")
    return false;
  ArrayType type = getArrayType(accumulate.getArray());
  return type.getRank() == 0 && isa<IntegerType>(type.getElement()) &&
         isa<BlockArgument>(accumulate.getArray());
}

Value getAccessedArray(Operation *op) {
  return isa<LoadOp>(op) || isWrite(op) ? op->getOperand(0) : Value();
}

SmallVector<Operation *> findAccesses(Operation *root, Value array) {
  return llvm::filter_to_vector(collect<Operation *>(root), [&](Operation *op) {
    return getAccessedArray(op) == array;
  });
}

IndexExpr countElements(ArrayRef<IndexExpr> shape) {
  IndexExpr elements = 1;
  for (const IndexExpr &size : shape)
    elements = elements * (isProvable(size) ? size : max(size, 0));
  return elements;
}

ScratchOp createScratchLike(OpBuilder &builder, ScratchOp model,
                            ArrayRef<IndexExpr> shape) {
  ArrayType type = model.getType();
  return ScratchOp::create(builder, model.getLoc(), type.getElement(),
                           type.getComplex(), shape, model.getWorkspace());
}

IndexExpr linearize(ArrayRef<IndexExpr> indices, ArrayRef<IndexExpr> shape) {
  IndexExpr place;
  for (auto [index, size] : llvm::zip(indices, shape))
    place = place * size + index;
  return place;
}

Values delinearize(OpBuilder &builder, Location loc, Value place,
                   ArrayRef<IndexExpr> shape) {
  Values indices(shape.size());
  for (size_t axis = shape.size(); axis-- > 1;) {
    Value size = IndexOp::create(builder, loc, shape[axis]);
    indices[axis] = arith::RemUIOp::create(builder, loc, place, size);
    place = arith::DivUIOp::create(builder, loc, place, size);
  }
  if (!indices.empty())
    indices.front() = place;
  return indices;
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

void confineCount(Operation *op, ArrayRef<IndexExpr> conditions) {
  if (!isa<LoopOp>(op) && !isTeam(op))
    return;
  OpBuilder builder(op);
  setFormulas(op, getFormulas(op).map([&](const IndexExpr &count) {
    return count.contains(isComputed)
               ? count * Atom(TestOp::create(builder, op->getLoc(), conditions))
               : count;
  }));
}

SmallVector<IndexExpr> getWhere(Operation *op) {
  SmallVector<IndexExpr> conditions;
  for (WhereOp where : op->getRegion(0).getOps<WhereOp>())
    llvm::append_range(conditions, where.getConditions());
  return conditions;
}

Values cloneBody(OpBuilder &builder, Block &body, IRMapping &mapping) {
  for (Operation &op : body.without_terminator())
    if (!isa<WhereOp>(op))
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

static int64_t countLeaves(const IndexExpr &expr) {
  int64_t leaves = 0;
  expr.contains([&](const Atom &) {
    ++leaves;
    return false;
  });
  return leaves;
}

Values cloneIteration(OpBuilder &builder, LoopOp loop, const IndexExpr &index,
                      ValueRange carried, IRMapping mapping) {
  mapping.map(loop.getIndex(), IndexOp::create(builder, loop.getLoc(), index));
  mapping.map(loop.getCarried(), carried);
  Values next = cloneBody(builder, *loop.getBody(), mapping);
  for (Value &value : next) {
    if (!getElementTypeOrSelf(value).isIndex())
      continue;
    IndexExpr expr = IndexExpr::of(value);
    if (countLeaves(expr) <= kMaxCarriedLeaves)
      continue;
    auto opaque = IndexOp::create(builder, loop.getLoc(), expr,
                                  getWidth(value.getType()));
    makeOpaque(opaque);
    value = opaque;
  }
  return next;
}

LoopOp cloneRange(OpBuilder &builder, LoopOp loop, const IndexExpr &first,
                  int64_t step, const IndexExpr &count, ValueRange initial) {
  LoopOp part = createLoop(
      builder, loop.getLoc(), getName(loop.getIndex()), count, initial,
      [&](const IndexExpr &index, ValueRange carried) {
        return cloneIteration(builder, loop, index * step + first, carried);
      });
  part.inheritMeaning(loop);
  part.setUnroll(loop.getUnroll());
  part.setRoll(loop.getRoll());
  return part;
}

LoopOp cloneStrided(OpBuilder &builder, LoopOp loop, const IndexExpr &first,
                    int64_t step, ValueRange initial) {
  return cloneRange(builder, loop, first, step,
                    ceilDiv(loop.getCount() - first, step), initial);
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

Values toScalars(OpBuilder &builder, Value value) {
  Values scalars;
  for (int64_t i = 0; i < getWidth(value.getType()); ++i)
    scalars.push_back(
        builder.createOrFold<vector::ExtractOp>(value.getLoc(), value, i));
  return scalars.empty() ? Values{value} : scalars;
}

Value fromScalars(OpBuilder &builder, ValueRange scalars) {
  Value first = scalars.front();
  if (scalars.size() == 1)
    return first;
  return vector::FromElementsOp::create(
      builder, first.getLoc(),
      withWidth(first.getType(), static_cast<int64_t>(scalars.size())),
      scalars);
}

Values createSelects(OpBuilder &builder, Location loc, Value condition,
                     ValueRange then, ValueRange otherwise) {
  Values chosen;
  for (auto [a, b] : llvm::zip(then, otherwise))
    chosen.push_back(arith::SelectOp::create(builder, loc, condition, a, b));
  return chosen;
}

Value cloneSlice(OpBuilder &builder, Value value,
                 function_ref<bool(Value)> isInside, IRMapping &mapping) {
  if (!mapping.contains(value) && isInside(value)) {
    for (Value operand : value.getDefiningOp()->getOperands())
      cloneSlice(builder, operand, isInside, mapping);
    builder.clone(*value.getDefiningOp(), mapping);
  }
  return mapping.lookupOrDefault(value);
}

} // namespace dspk::compiler
