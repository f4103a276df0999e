// The clean-up between passes.

#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"

#include "mlir/IR/Dominance.h"
#include "mlir/Transforms/CSE.h"
#include "mlir/Transforms/GreedyPatternRewriteDriver.h"

namespace dspk::compiler {

static Formulas normalize(Operation *op) {
  Formulas formulas = getFormulas(op);
  for (const IndexExpr &condition : std::exchange(formulas.conditions, {}))
    addCondition(formulas.conditions, condition);
  setFormulas(op, formulas);
  return formulas;
}

static bool neverHolds(ArrayRef<IndexExpr> conditions) {
  return llvm::any_of(conditions, [](const IndexExpr &c) {
    return c.getConstant().value_or(0) < 0;
  });
}

/// Removes `op` if its constant formulas decide what it does.
static void foldFormulas(Operation *op, const Formulas &formulas) {
  OpBuilder builder(op);
  auto replaceBy = [&](double constant) {
    replaceOp(op, llvm::map_to_vector(op->getResultTypes(), [&](Type type) {
                return createConstant(builder, op->getLoc(), type, constant);
              }));
  };
  if ((getAccessedArray(op) || isa<TestOp>(op)) &&
      neverHolds(formulas.conditions))
    return replaceBy(0);
  if (isa<TestOp>(op) && formulas.conditions.empty())
    return replaceBy(1);
  auto loop = dyn_cast<LoopOp>(op);
  std::optional<int64_t> count =
      loop ? formulas.indices.front().getConstant() : 2;
  if (count && *count <= 0)
    return replaceOp(loop, loop.getInitial());
  if (count == 1) {
    Values arguments = {IndexOp::create(builder, loop.getLoc(), 0)};
    llvm::append_range(arguments, loop.getInitial());
    inlineBody(loop, arguments);
  }
}

static void foldBranch(scf::IfOp branch) {
  APInt condition;
  if (!matchPattern(branch.getCondition(), m_ConstantInt(&condition)))
    return;
  if (condition.isZero())
    branch.getThenRegion().takeBody(branch.getElseRegion());
  if (branch.getThenRegion().empty())
    return branch.erase();
  inlineBody(branch, {});
}

void simplify(KernelOp kernel) {
  kernel.walk([](Operation *op) {
    if (op->hasTrait<HasFormulas>())
      foldFormulas(op, normalize(op));
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      foldBranch(branch);
  });
  // With no patterns, the driver only folds and removes dead ops.
  bool changed = false;
  (void)applyPatternsGreedily(
      kernel, FrozenRewritePatternSet(),
      GreedyRewriteConfig()
          .setUseTopDownTraversal()
          .setRegionSimplificationLevel(GreedySimplifyRegionLevel::Disabled),
      &changed);
  if (changed)
    kernel.walk([](Operation *op) {
      if (op->hasTrait<HasFormulas>())
        normalize(op);
    });
  IRRewriter rewriter(kernel.getContext());
  DominanceInfo dominance(kernel);
  eliminateCommonSubExpressions(rewriter, dominance, kernel);
}

void pruneConditions(KernelOp kernel) {
  kernel.walk([](Operation *op) {
    if (!getAccessedArray(op) && !isa<TestOp>(op))
      return;
    Formulas formulas = getFormulas(op);
    if (formulas.conditions.empty())
      return;
    SmallVector<IndexExpr> facts = getFacts(op);
    llvm::erase_if(formulas.conditions, [&](const IndexExpr &condition) {
      return isProvable(condition, facts);
    });
    setFormulas(op, formulas);
  });
}

} // namespace dspk::compiler
