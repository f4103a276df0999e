#include "passes/analysis/Variance.h"

namespace dspk::compiler {

Variance::Variance(Operation *scope, ValueRange indices) {
  Block &body = scope->getRegion(0).front();
  mark(indices);
  // Carried values feed back, so repeat until nothing is added.
  for (size_t known = 0;
       std::exchange(known, varying.size()) != varying.size();)
    body.walk([&](Operation *op) { visit(op); });
}

bool Variance::anyVaries(ValueRange values) const {
  return llvm::any_of(values, [&](Value value) { return varies(value); });
}

bool Variance::diverges(Operation *op) const {
  if (auto loop = dyn_cast<LoopOp>(op))
    return anyVaries(loop->getOperands().drop_front(loop.getNumResults()));
  return anyVaries(op->getOperands());
}

void Variance::visit(Operation *op) {
  if (op->getNumRegions() == 0) {
    // Each iteration has scratch, and a prefix, of its own.
    if (isa<ScratchOp, PrefixOp>(op) || anyVaries(op->getOperands()))
      mark(op->getResults());
    return;
  }
  auto loop = dyn_cast<LoopOp>(op);
  for (auto [i, result] : llvm::enumerate(op->getResults())) {
    bool differs = diverges(op) || (loop && varies(loop.getInitial()[i]));
    for (Region &region : op->getRegions())
      differs |= !region.empty() &&
                 varies(region.front().getTerminator()->getOperand(i));
    if (!differs)
      continue;
    mark(result);
    if (loop)
      mark(loop.getCarried()[i]);
  }
  // A combiner may mix any of its values.
  if (isa<ReduceOp>(op) && anyVaries(op->getResults()))
    mark(op->getResults());
}

} // namespace dspk::compiler
