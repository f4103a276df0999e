#include "passes/transforms/Nesting.h"

#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"

namespace dspk::compiler {

static void branchOnWhere(WhereOp where) {
  Block *body = where->getBlock();
  if (!isa<ParallelOp>(body->getParentOp()) ||
      !getFormulas(where).contains(isComputed) ||
      !body->getOps<ScanOp>().empty())
    return;
  OpBuilder builder(where);
  auto branch = scf::IfOp::create(
      builder, where.getLoc(),
      TestOp::create(builder, where.getLoc(), where.getConditions()));
  branch.thenBlock()->getOperations().splice(
      branch.thenBlock()->begin(), body->getOperations(),
      std::next(where->getIterator()), std::prev(body->end()));
  where.erase();
}

static LogicalResult checkNesting(KernelOp kernel) {
  for (WhereOp where : collect<WhereOp>(kernel))
    if (where->getPrevNode())
      return where.emitOpError("must come first in its body");
  for (ParallelOp parallel : collect<ParallelOp>(kernel))
    if (isTeam(parallel) && parallel.getNames().empty())
      return parallel.emitOpError("is a team, so needs an axis");
  for (ParallelOp parallel : collect<ParallelOp>(kernel))
    if (isTeam(parallel) && isTeam(parallel->getParentOfType<ParallelOp>()))
      return parallel.emitOpError("stands in a team, but nesting is two deep");
  // Between teams, all of an iteration's threads must have the same values.
  for (LoadOp load : collect<LoadOp>(kernel))
    if (auto around = load->getParentOfType<ParallelOp>();
        load.getLive() && !(around && isTeam(around)))
      return load.emitOpError("is 'live', so must stand in a team");
  return success();
}

LogicalResult nestInParallel(KernelOp kernel) {
  Block *body = kernel.getBody();
  if (failed(checkNesting(kernel)))
    return failure();
  SmallVector<ParallelOp> parallels = collect<ParallelOp>(kernel);
  llvm::erase_if(parallels, isTeam);
  if (parallels.size() > 1)
    return parallels.front().emitOpError(
        "must be its kernel's only one, or stand inside that");
  bool serial = parallels.empty();
  if (serial) {
    auto builder = OpBuilder::atBlockTerminator(body);
    parallels.push_back(ParallelOp::create(builder, kernel.getLoc(),
                                           std::nullopt, ArrayRef<StringRef>(),
                                           ArrayRef<IndexExpr>()));
  }
  ParallelOp parallel = parallels.front();
  if (parallel->getBlock() != body)
    return parallel.emitOpError("must stand directly in its kernel");
  Formulas counts = getFormulas(parallel);
  if (counts.contains(isComputed))
    return parallel.emitOpError("must count by the kernel's sizes alone");
  setFormulas(parallel, counts);
  if (Operation *next = parallel->getNextNode(); !isa<YieldOp>(next))
    return next->emitOpError("stands after the kernel's dspk.parallel");

  for (RequireOp require : collect<RequireOp>(kernel)) {
    if (getFormulas(require).contains(isComputed))
      return require.emitOpError("must compare the kernel's sizes alone");
    setFormulas(require, getFormulas(require));
    require->moveBefore(&body->front());
  }
  for (Operation *op = parallel->getPrevNode(); op && !isa<RequireOp>(op);
       op = parallel->getPrevNode()) {
    if (!serial && !isMemoryEffectFree(op))
      return op->emitOpError("must be inside the kernel's dspk.parallel, or "
                             "only read 'in' arrays");
    op->moveBefore(&parallel.getBody()->front());
  }
  llvm::for_each(collect<WhereOp>(kernel), branchOnWhere);
  return success();
}

} // namespace dspk::compiler
