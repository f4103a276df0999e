#include "passes/Structure.h"

#include "passes/Guard.h"
#include "passes/Ranges.h"
#include "passes/Rewriting.h"
#include "passes/ScheduleChecks.h"

namespace dspk::compiler {

/// The count assumed of a loop that data ends.
static constexpr int64_t kUnknownCount = 32;
/// The arithmetic ops that an elementary function or a division costs.
static constexpr int64_t kSlowOpWork = 12;

bool Structure::Access::uses(size_t axis) const {
  return llvm::any_of(steps,
                      [&](const auto &index) { return index[axis] != 0; });
}

int64_t Structure::Access::getUnitStep(size_t axis) const {
  int64_t step = 0;
  for (auto [dimension, index] : llvm::enumerate(steps)) {
    if (std::cmp_equal(dimension, type.getUnitAxis()))
      step = index[axis];
    else if (index[axis] != 0)
      return kFar;
  }
  return step;
}

bool Structure::Access::slides(size_t a, size_t b) const {
  return llvm::any_of(steps, [&](const auto &index) {
    return index[a] != 0 && index[b] != 0 && std::abs(index[a]) < kFar &&
           std::abs(index[b]) < kFar;
  });
}

static bool dependsOn(Value value, Value index, DenseSet<Value> &seen) {
  Operation *op = value.getDefiningOp();
  if (!op || !seen.insert(value).second)
    return value == index;
  return op
      ->walk([&](Operation *nested) {
        bool found = llvm::any_of(nested->getOperands(), [&](Value operand) {
          return dependsOn(operand, index, seen);
        });
        return found ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

static int64_t getStep(const IndexExpr &expr, Value index) {
  int64_t step = expr.getFactor(Atom(index));
  DenseSet<Value> seen;
  bool irregular =
      (expr - IndexExpr(Atom(index)) * step).contains([&](const Atom &leaf) {
        return dependsOn(leaf.getValue(), index, seen);
      });
  return irregular ? Structure::kFar
                   : std::clamp(step, -Structure::kFar, Structure::kFar);
}

static int64_t getWork(Operation *op) {
  if (!isa<arith::ArithDialect, math::MathDialect>(op->getDialect()) ||
      isa<arith::ConstantOp>(op))
    return 0;
  bool slow = isa<arith::DivFOp, arith::DivSIOp, arith::RemSIOp>(op) ||
              (isa<math::MathDialect>(op->getDialect()) &&
               !isa<math::FmaOp, math::AbsFOp>(op));
  return slow ? kSlowOpWork : 1;
}

static IndexExpr getExtent(LoopOp loop, ParallelOp parallel) {
  std::optional<IndexExpr> most =
      getBound(loop.getCount(), Side::Upper, parallel);
  return most && !most->contains(isComputed) ? *most : kUnknownCount;
}

Structure::Structure(KernelOp kernel)
    : needsWideIndices(scalesLoadedIndex(kernel)) {
  auto parallels = kernel.getBody()->getOps<ParallelOp>();
  if (parallels.empty())
    return;
  ParallelOp parallel = *parallels.begin();
  Values indices(parallel.getBody()->getArguments());
  for (auto [index, extent] : llvm::zip(indices, parallel.getIndices()))
    axes.push_back(
        {.name = getName(index).str(), .extent = extent, .isParallel = true});
  parallelAxes = axes.size();

  auto findLoop = [&](Operation *op) {
    auto loop = op->getParentOfType<LoopOp>();
    return loop ? static_cast<int>(llvm::find(indices, loop.getIndex()) -
                                   indices.begin())
                : kTop;
  };
  parallel.walk<WalkOrder::PreOrder>([&](LoopOp loop) {
    axes.push_back({.name = getName(loop.getIndex()).str(),
                    .extent = getExtent(loop, parallel),
                    .isFold = loop.getFold() && collect<StoreOp>(loop).empty(),
                    .canChunk = canChunk(loop, parallel),
                    .canLimit = canLimit(loop),
                    .parent = findLoop(loop),
                    .carried = loop.getNumResults()});
    for (size_t i = 0; i < parallelAxes; ++i)
      axes[i].steersLoop |= getStep(loop.getCount(), indices[i]) != 0;
    indices.push_back(loop.getIndex());
  });

  // The access that each value is computed from, within its block, if only one.
  DenseMap<Value, size_t> origins;
  parallel.walk([&](Operation *op) {
    for (Type type : op->getResultTypes())
      if (type.isIntOrFloat() && type.getIntOrFloatBitWidth() == 64)
        scalarBytes = 8;
    if (auto memory = dyn_cast<ScratchOp>(op))
      scratch += llvm::product_of(memory.getConstantShape()) *
                 memory.getType().getParts();
    if (Value array = getAccessedArray(op);
        isa_and_present<BlockArgument>(array)) {
      ArrayType type = getArrayType(array);
      Access access{.array = getName(array).str(),
                    .type = type,
                    .isStore = isa<StoreOp>(op),
                    .canStage = array.hasOneUse() &&
                                (isa<StoreOp>(op) ||
                                 type.getAccess() == compiler::Access::In),
                    .loop = findLoop(op)};
      for (const IndexExpr &expr : getFormulas(op).indices) {
        std::vector<int64_t> &steps = access.steps.emplace_back();
        for (Value index : indices)
          steps.push_back(getStep(expr, index));
      }
      for (Value result : op->getResults())
        origins[result] = accesses.size();
      accesses.push_back(std::move(access));
      return;
    }
    llvm::SmallSetVector<size_t, 2> sources;
    for (Value operand : op->getOperands())
      if (operand.getParentBlock() == op->getBlock())
        sources.insert(origins.lookup_or(operand, SIZE_MAX));
    if (sources.size() == 1 && sources.front() != SIZE_MAX &&
        op->getNumResults() == 1) {
      origins[op->getResult(0)] = sources.front();
      accesses[sources.front()].work += getWork(op);
    } else {
      int loop = findLoop(op);
      (loop == kTop ? work : axes[loop].work) += getWork(op);
    }
  });
}

} // namespace dspk::compiler
