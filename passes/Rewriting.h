// Small tools that most passes use.

#ifndef DSPK_PASSES_REWRITING_H
#define DSPK_PASSES_REWRITING_H

#include "dialect/Ops.h"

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

/// The array that `op` loads or stores; null for any other op.
Value getAccessedArray(Operation *op);

/// The lanes of a load or store; 0 for a scalar one.
int64_t getAccessWidth(Operation *access);

/// Whether anything inside `root` writes `array`.
bool writes(Operation *root, Value array);

/// Whether `op` gives the same results wherever its operands are the same.
bool isRepeatable(Operation *op);

/// Makes `op` also depend on `conditions`.
void addConditions(Operation *op, ArrayRef<IndexExpr> conditions);

/// Clones `body` without its terminator, and gives what it yields.
Values cloneBody(OpBuilder &builder, Block &body, IRMapping &mapping);

/// A loop whose body `fill` makes from the index and the carried values.
LoopOp createLoop(
    OpBuilder &builder, Location loc, StringRef name, const IndexExpr &count,
    ValueRange initial,
    function_ref<Values(const IndexExpr &index, ValueRange carried)> fill);

/// One iteration of `loop`'s body, cloned.
Values cloneIteration(OpBuilder &builder, LoopOp loop, const IndexExpr &index,
                      ValueRange carried, IRMapping mapping = {});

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

Value createIdentity(OpBuilder &builder, Location loc, Fold fold, Type type);
Value createFold(OpBuilder &builder, Location loc, Fold fold, Value lhs,
                 Value rhs);

/// Normalises formulas, folds constants, merges equal ops and removes dead
/// ones. It adds no kind of op, so the emitters' input stays small.
void simplify(KernelOp kernel);

/// Drops the conditions that are provable where they stand.
void pruneConditions(KernelOp kernel);

} // namespace dspk::compiler

#endif // DSPK_PASSES_REWRITING_H
