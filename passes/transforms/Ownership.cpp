#include "passes/transforms/Ownership.h"

#include "passes/analysis/Ranges.h"
#include "passes/transforms/Team.h"

namespace dspk::compiler {

llvm::MapVector<Value, SmallVector<AccumulateOp>>
findFloatAccumulations(Operation *root) {
  llvm::MapVector<Value, SmallVector<AccumulateOp>> found;
  root->walk([&](AccumulateOp op) {
    if (isa<FloatType>(getArrayType(op.getArray()).getElement()))
      found[op.getArray()].push_back(op);
  });
  return found;
}

LogicalResult checkFloatAccumulations(KernelOp kernel) {
  for (auto &[array, ops] : findFloatAccumulations(kernel))
    for (AccumulateOp op : ops)
      if (op.getFold() != ops.front().getFold())
        return op.emitOpError("folds an array of floats by both ")
               << ops.front().getFold() << " and " << op.getFold()
               << "; give each fold an array of its own";
  return success();
}

/// Whether the iterations of `parallel` accumulate into different elements:
/// each of its axes alone decides one index.
static bool separates(ParallelOp parallel, ArrayRef<AccumulateOp> ops) {
  auto inside = llvm::filter_to_vector(
      ops, [&](AccumulateOp op) { return parallel->isAncestor(op); });
  SmallVector<IndexExpr, 2> indices = inside.front().getIndices();
  return llvm::all_of(getAxes(parallel), [&](Value axis) {
    return llvm::any_of(llvm::seq(indices.size()), [&](size_t i) {
      int64_t step = indices[i].getFactor(Atom(axis));
      return step != 0 &&
             !variesIn(indices[i] - IndexExpr(Atom(axis)) * step, parallel) &&
             llvm::all_of(inside, [&](AccumulateOp op) {
               return op.getIndices()[i] == indices[i];
             });
    });
  });
}

/// Whether nothing that the schedule runs at once, or reorders, shares an
/// element with `op`, which is one of `ops`.
static bool isAlone(AccumulateOp op, ArrayRef<AccumulateOp> ops,
                    const Schedule &schedule) {
  Region *scope = op.getArray().getParentRegion();
  for (Operation *outer = op->getParentOp(); outer != scope->getParentOp();
       outer = outer->getParentOp()) {
    if (auto parallel = dyn_cast<ParallelOp>(outer);
        parallel && !separates(parallel, ops))
      return false;
    if (auto loop = dyn_cast<LoopOp>(outer);
        loop && (isDealt(loop, schedule) ||
                 schedule.get(getName(loop.getIndex())).phases > 1))
      return false;
  }
  return true;
}

static void lowerToStore(AccumulateOp op) {
  OpBuilder builder(op);
  Location loc = op.getLoc();
  Formulas formulas = getFormulas(op);
  ValueRange held =
      LoadOp::create(builder, loc, op.getArray(), formulas).getResults();
  Values folded =
      Fold(op, op.getFold()).apply(builder, loc, held, op.getValue());
  StoreOp::create(builder, loc, folded, op.getArray(), formulas);
  op.erase();
}

void claimElements(ParallelOp parallel, const Schedule &schedule) {
  for (auto &[array, ops] : findFloatAccumulations(parallel)) {
    if (llvm::all_of(
            ops, [&](AccumulateOp op) { return isAlone(op, ops, schedule); }))
      llvm::for_each(ops, lowerToStore);
    else if (isa<BlockArgument>(array) && separates(parallel, ops))
      for (AccumulateOp op : ops)
        op.setOwned(true);
  }
}

} // namespace dspk::compiler
