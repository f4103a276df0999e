// Small tools that most passes use.

#ifndef DSPK_PASSES_REWRITING_H
#define DSPK_PASSES_REWRITING_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

using Values = SmallVector<Value>;

/// The ops of a type inside `root`, inner ones first, safe to rewrite.
template <typename OpT>
SmallVector<OpT> collect(Operation *root) {
  SmallVector<OpT> ops;
  root->walk([&](OpT op) { ops.push_back(op); });
  return ops;
}

/// The `parallel` ops of one level inside `root`.
SmallVector<ParallelOp> collectLevel(Operation *root, Level level);

/// The iterations of a phase with constant counts.
int64_t countLanes(ParallelOp phase);

/// Whether `op` is a `parallel` that its author nested in another.
bool isTeam(Operation *op);

/// Whether `op` stores or accumulates.
inline bool isWrite(Operation *op) { return isa<StoreOp, AccumulateOp>(op); }

/// Whether `op` loads what other iterations may be accumulating into.
inline bool isLive(Operation *op) {
  auto load = dyn_cast<LoadOp>(op);
  return load && load.getLive();
}

/// Whether `op` folds an extreme into a lone integer argument. That is how a
/// kernel reports what should not happen, so its conditions are taken to be
/// rare.
bool isAlarm(Operation *op);

/// The array that `op` loads or writes; null for any other op.
Value getAccessedArray(Operation *op);

/// The accesses to `array` inside `root`, in order.
SmallVector<Operation *> findAccesses(Operation *root, Value array);

/// The elements of an array of this shape, in which a negative size is 0.
IndexExpr countElements(ArrayRef<IndexExpr> shape);

/// Scratch like `model`, but of another shape.
ScratchOp createScratchLike(OpBuilder &builder, ScratchOp model,
                            ArrayRef<IndexExpr> shape);

/// The place of an element in a dense row-major array.
IndexExpr linearize(ArrayRef<IndexExpr> indices, ArrayRef<IndexExpr> shape);

/// The converse, for a `place` that is in range.
Values delinearize(OpBuilder &builder, Location loc, Value place,
                   ArrayRef<IndexExpr> shape);

/// The lanes of a load or store; 0 for a scalar one.
int64_t getAccessWidth(Operation *access);

/// Whether anything inside `root` writes `array`.
bool writes(Operation *root, Value array);

/// Whether `op` gives the same results wherever its operands are the same.
bool isRepeatable(Operation *op);

/// Makes `op` also depend on `conditions`.
void addConditions(Operation *op, ArrayRef<IndexExpr> conditions);

/// Keeps the iterations of a loop or team from running where `conditions` fail,
/// if data counts them: a count from memory that nothing wrote could be huge.
void confineCount(Operation *op, ArrayRef<IndexExpr> conditions);

/// The conditions of the `where` of a `parallel` or `reduce`.
SmallVector<IndexExpr> getWhere(Operation *op);

/// Clones `body` without its `where` and terminator, and gives what it yields.
Values cloneBody(OpBuilder &builder, Block &body, IRMapping &mapping);

/// A loop whose body `fill` makes from the index and the carried values.
LoopOp createLoop(
    OpBuilder &builder, Location loc, StringRef name, const IndexExpr &count,
    ValueRange initial,
    function_ref<Values(const IndexExpr &index, ValueRange carried)> fill);

/// One iteration of `loop`'s body, cloned.
Values cloneIteration(OpBuilder &builder, LoopOp loop, const IndexExpr &index,
                      ValueRange carried, IRMapping mapping = {});

/// `count` iterations of `loop`, `step` apart from `first` on, as a new loop.
LoopOp cloneRange(OpBuilder &builder, LoopOp loop, const IndexExpr &first,
                  int64_t step, const IndexExpr &count, ValueRange initial);

/// The same, to the end of `loop`.
LoopOp cloneStrided(OpBuilder &builder, LoopOp loop, const IndexExpr &first,
                    int64_t step, ValueRange initial);

/// Runs what `fill` makes only if `condition` holds; else gives `otherwise`.
Values createIf(OpBuilder &builder, Location loc, Value condition,
                ValueRange otherwise, function_ref<Values()> fill);

/// Chooses between what `then` and `otherwise` make.
Values createIfElse(OpBuilder &builder, Location loc, Value condition,
                    TypeRange types, function_ref<Values()> then,
                    function_ref<Values()> otherwise);

/// Makes a `parallel` of one level, leaves `builder` in its body, and gives an
/// index for each count. A count of 1 needs no axis, so its index is 0.
SmallVector<IndexExpr> enterParallel(OpBuilder &builder, Location loc,
                                     Level level, ArrayRef<StringRef> names,
                                     ArrayRef<IndexExpr> counts);

/// Replaces a `parallel` by nested loops.
void serialize(ParallelOp parallel);

/// Replaces `op` by its body, with `arguments` for the body's own.
void inlineBody(Operation *op, ValueRange arguments);

void replaceOp(Operation *op, ValueRange results);

/// A scalar or splat constant of a float, integer or index type.
Value createConstant(OpBuilder &builder, Location loc, Type type, double value);
Value createInteger(OpBuilder &builder, Location loc, Type type, int64_t value);

/// `value` as a vector of `width`, unless it is one or the width is 0.
Value broadcast(OpBuilder &builder, Value value, int64_t width);

/// A vector's elements, or a scalar as the only one; and the converse.
Values toScalars(OpBuilder &builder, Value value);
Value fromScalars(OpBuilder &builder, ValueRange scalars);

/// `then` where `condition` holds, and else `otherwise`.
Values createSelects(OpBuilder &builder, Location loc, Value condition,
                     ValueRange then, ValueRange otherwise);

/// Clones what `value` is computed from, as far as `isInside` says.
Value cloneSlice(OpBuilder &builder, Value value,
                 function_ref<bool(Value)> isInside, IRMapping &mapping);

/// Normalises formulas, folds constants, merges equal ops and removes dead
/// ones. It adds no kind of op, so the emitters' input stays small.
void simplify(KernelOp kernel);

/// Drops the conditions that are provable where they stand.
void pruneConditions(KernelOp kernel);

} // namespace dspk::compiler

#endif // DSPK_PASSES_REWRITING_H
