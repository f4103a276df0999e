#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"
#include "passes/transforms/Barriers.h"
#include "passes/transforms/Spill.h"

namespace dspk::compiler {

/// Arrays in fast memory start on a cache line of a CPU, or on a GPU's widest
/// access.
static constexpr int64_t kCpuArrayAlignment = 64;
static constexpr int64_t kGpuArrayAlignment = 16;

/// Replaces `parallel` by its body at iteration `number`, the last axis
/// fastest.
static void runIteration(ParallelOp parallel, Value number) {
  OpBuilder builder(parallel);
  inlineBody(parallel, delinearize(builder, parallel.getLoc(), number,
                                   parallel.getIndices()));
}

/// Leaves a thread only its own part of scratch that holds a part for each
/// lane.
static void privatize(ScratchOp scratch) {
  size_t laneAxes = scratch.getLaneAxes();
  if (laneAxes == 0)
    return;
  OpBuilder builder(scratch);
  SmallVector<IndexExpr, 2> shape = scratch.getIndices();
  Value own =
      createScratchLike(builder, scratch, ArrayRef(shape).drop_front(laneAxes));
  for (Operation *access : llvm::to_vector(scratch->getUsers())) {
    Formulas formulas = getFormulas(access);
    formulas.indices.erase(formulas.indices.begin(),
                           formulas.indices.begin() + laneAxes);
    setFormulas(access, formulas);
  }
  replaceOp(scratch, own);
}

static int64_t mapToThreads(ParallelOp blocks, const Machine &machine) {
  SmallVector<ParallelOp> phases = collectLevel(blocks, Level::Lanes);
  int64_t threads = machine.minThreads;
  for (ParallelOp phase : phases)
    threads = std::max(threads, countLanes(phase));
  // A point's own elements of the kernel's arrays stay with one thread.
  insertBarriers(*blocks.getBody(), llvm::IsaPred<ParallelOp>, [](Value array) {
    auto scratch = array.getDefiningOp<ScratchOp>();
    return scratch && scratch.getShared();
  });

  OpBuilder builder(blocks);
  Value thread =
      ThreadIdOp::create(builder, blocks.getLoc(), builder.getIndexType());
  for (ParallelOp phase : phases) {
    if (int64_t lanes = countLanes(phase); lanes < threads) {
      builder.setInsertionPoint(phase);
      Value takesPart = TestOp::create(builder, phase.getLoc(),
                                       lessThan(Atom(thread), lanes));
      phase->moveBefore(
          scf::IfOp::create(builder, phase.getLoc(), takesPart).thenYield());
    }
    runIteration(phase, thread);
  }
  return threads;
}

/// Makes loops of a CPU's lanes, each of which ends where the rest would only
/// find that they have no work.
static void mapToLoops(ParallelOp phase) {
  Operation *first = &phase.getBody()->front();
  auto test = dyn_cast<TestOp>(first);
  auto branch = dyn_cast_if_present<scf::IfOp>(first->getNextNode());
  size_t depth = phase.getIndices().size();
  bool isAllTested = test && branch && branch.getCondition() == test &&
                     branch.getElseRegion().empty() &&
                     branch->getNextNode()->hasTrait<OpTrait::IsTerminator>();
  serialize(phase);
  auto loop = first->getParentOfType<LoopOp>();
  for (; isAllTested && depth > 0;
       --depth, loop = loop->getParentOfType<LoopOp>()) {
    Atom lane(loop.getIndex());
    for (const IndexExpr &condition : test.getConditions()) {
      int64_t step = -condition.getFactor(lane);
      if (IndexExpr spare = condition + IndexExpr(lane) * step;
          step > 0 && !variesIn(spare, loop))
        setFormulas(loop,
                    {{min(loop.getCount(), floorDiv(spare, step) + 1)}, {}});
    }
  }
}

/// Gives the block's scratch places in fast memory, or on a GPU, where each
/// lane has a part to itself, in the threads.
static LogicalResult placeScratch(ParallelOp blocks, ArrayRef<ScratchOp> all,
                                  const Recipe &recipe) {
  const Machine &machine = recipe.machine;
  if (machine.isGpu && recipe.spills)
    evict(llvm::filter_to_vector(all,
                                 [](ScratchOp op) { return op.getShared(); }),
          machine.fastMemoryBytes, kGpuArrayAlignment);
  int64_t bytes = 0;
  for (ScratchOp scratch : all) {
    if (machine.isGpu && !scratch.getShared()) {
      privatize(scratch);
      continue;
    }
    if (scratch.getWorkspace())
      continue;
    scratch.setOffset(bytes);
    bytes +=
        llvm::alignTo(scratch.getBytes(),
                      machine.isGpu ? kGpuArrayAlignment : kCpuArrayAlignment);
  }
  int64_t room =
      recipe.schedule.matrix ? machine.heldBytes : machine.fastMemoryBytes;
  // A CPU's cache only gets slower when it is overfilled.
  if (machine.isGpu && bytes > room)
    return blocks.emitError("the schedule needs ")
           << bytes << " bytes of fast memory, but the target has " << room;
  if (machine.isGpu && bytes > machine.fastMemoryBytes) {
    OpBuilder builder(blocks);
    HoldOp::create(builder, blocks.getLoc(), bytes);
  }
  return success();
}

/// A bound on the loop iterations that one thread makes inside `op`.
static std::optional<IndexExpr> countIterations(Operation *op,
                                                ParallelOp blocks) {
  IndexExpr inside = 0;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps()) {
      std::optional<IndexExpr> count = countIterations(&nested, blocks);
      if (!count)
        return std::nullopt;
      inside += *count;
    }
  auto loop = dyn_cast<LoopOp>(op);
  if (!loop)
    return inside;
  std::optional<IndexExpr> most =
      getBound(loop.getCount(), Side::Upper, blocks);
  if (std::optional<int64_t> constant =
          getConstantBound(loop.getCount(), Side::Upper))
    most = *constant;
  if (!most || most->contains(isComputed))
    return std::nullopt;
  // The test that ends a loop counts as an iteration.
  return (max(*most, 0) + 1) * (inside + 1);
}

LogicalResult map(KernelOp kernel, const Recipe &recipe) {
  SmallVector<ParallelOp> found = collectLevel(kernel, Level::Blocks);
  if (found.empty() && collect<ParallelOp>(kernel).empty())
    return kernel.emitOpError("has no effect: it stores nothing");
  if (found.size() != 1)
    return kernel.emitOpError("is not tiled");
  ParallelOp blocks = found.front();

  SmallVector<IndexExpr> grid = {countElements(blocks.getIndices())};
  if (recipe.machine.isGpu)
    if (std::optional<IndexExpr> iterations = countIterations(blocks, blocks))
      grid.push_back(*iterations);

  SmallVector<ScratchOp> scratch =
      llvm::filter_to_vector(collect<ScratchOp>(blocks), [](ScratchOp op) {
        return op->getParentOfType<ParallelOp>().getLevel() == Level::Blocks;
      });
  // The largest are the panels, which must start where their swizzles do.
  if (recipe.schedule.matrix)
    llvm::stable_sort(scratch, [](ScratchOp a, ScratchOp b) {
      return a.getBytes() > b.getBytes();
    });
  int64_t threads = 1;
  if (recipe.machine.isGpu)
    threads = mapToThreads(blocks, recipe.machine);
  else
    llvm::for_each(collectLevel(blocks, Level::Lanes), mapToLoops);
  if (failed(placeScratch(blocks, scratch, recipe)))
    return failure();

  OpBuilder builder(blocks);
  GridOp::create(builder, blocks.getLoc(), grid, threads);
  runIteration(blocks, BlockIdOp::create(builder, blocks.getLoc(),
                                         builder.getIndexType()));
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
