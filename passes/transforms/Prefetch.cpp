// The phase that fills a panel is cut in two. One part fetches into registers,
// a chunk ahead, and the other commits those to the panel:
//
//   fetch(0)
//   for each chunk c: commit(c); barrier; fetch(c + 1); compute(c)
//
// Chunks take the two halves of a panel in turn, so no barrier is needed
// between computing with one and committing the next.

#include "passes/transforms/Prefetch.h"

#include "passes/analysis/Ranges.h"
#include "passes/transforms/Team.h"

namespace dspk::compiler {

static void doublePanel(ScratchOp panel, LoopOp chunks) {
  OpBuilder builder(panel);
  SmallVector<int64_t> shape = panel.getConstantShape();
  shape.insert(shape.begin(), 2);
  auto both =
      ScratchOp::create(builder, panel.getLoc(), panel.getType().getElement(),
                        panel.getType().getComplex(), shape);
  both.setExact(true);
  both.setShared(true);
  both.setAlternates(true);
  for (Operation *access : llvm::to_vector(panel->getUsers())) {
    Formulas formulas = getFormulas(access);
    formulas.indices.insert(formulas.indices.begin(),
                            mod(Atom(chunks.getIndex()), 2));
    setFormulas(access, formulas);
  }
  replaceOp(panel, both.getResult());
}

static bool dependsOn(Value value, Value index) {
  Operation *op = value.getDefiningOp();
  return op ? llvm::any_of(
                  op->getOperands(),
                  [&](Value operand) { return dependsOn(operand, index); })
            : value == index;
}

/// The lane, the register and the element of a vector that `op` runs in.
static Formulas getPoint(Operation *op) {
  Formulas point;
  for (auto level = op->getParentOfType<ParallelOp>();
       level.getLevel() != Level::Blocks;
       level = level->getParentOfType<ParallelOp>())
    for (Value index : llvm::reverse(getAxes(level)))
      point.indices.insert(point.indices.begin(), Atom(index));
  return point;
}

/// Makes `commit` read registers, and gives the phase that loads them.
static ParallelOp splitCopy(ParallelOp commit, LoopOp chunks) {
  OpBuilder builder(commit);
  IRMapping mapping;
  auto fetch = cast<ParallelOp>(builder.clone(*commit, mapping));
  collect<StoreOp>(fetch).front().erase();
  SmallVector<LoadOp> loads = collect<LoadOp>(commit);
  llvm::erase_if(loads, [&](LoadOp load) {
    return !dependsOn(load.getResult(0), chunks.getIndex());
  });
  for (LoadOp load : loads) {
    Location loc = load.getLoc();
    SmallVector<int64_t> shape;
    for (const IndexExpr &index : getPoint(load).indices)
      shape.push_back(
          getIterationCount(index.getValue()).value_or(1).getOffset());
    builder.setInsertionPoint(chunks);
    auto held = ScratchOp::create(builder, loc, load.getType(0),
                                  load.getNumResults() == 2, shape);
    held.setLaneAxes(getAxes(commit).size());

    Operation *early = mapping.lookup(load.getOperation());
    builder.setInsertionPointAfter(early);
    StoreOp::create(builder, loc, early->getResults(), held, getPoint(early));
    builder.setInsertionPoint(load);
    replaceOp(load,
              LoadOp::create(builder, loc, held, getPoint(load)).getResults());
  }
  return fetch;
}

/// Tells whether there was anything to prefetch.
static bool prefetch(LoopOp chunks, ArrayRef<ParallelOp> fills) {
  SmallVector<ParallelOp> fetches;
  Operation *compute = nullptr;
  for (ParallelOp phase : llvm::to_vector(chunks.getOps<ParallelOp>())) {
    if (!llvm::is_contained(fills, phase))
      continue;
    doublePanel(
        collect<StoreOp>(phase).front().getArray().getDefiningOp<ScratchOp>(),
        chunks);
    fetches.push_back(splitCopy(phase, chunks));
    compute = phase->getNextNode();
  }
  if (fetches.empty())
    return false;

  Location loc = chunks.getLoc();
  OpBuilder builder(chunks);
  auto fetchChunk = [&](const IndexExpr &chunk) {
    createIf(builder, loc,
             TestOp::create(builder, loc, lessThan(chunk, chunks.getCount())),
             {}, [&] {
               IRMapping mapping;
               mapping.map(chunks.getIndex(),
                           IndexOp::create(builder, loc, chunk));
               for (ParallelOp fetch : fetches)
                 builder.clone(*fetch, mapping);
               return Values();
             });
  };
  fetchChunk(0);
  builder.setInsertionPoint(compute);
  BarrierOp::create(builder, loc);
  fetchChunk(IndexExpr(Atom(chunks.getIndex())) + 1);
  for (ParallelOp fetch : fetches)
    fetch.erase();
  return true;
}

void prefetchPanels(KernelOp kernel, ArrayRef<ParallelOp> fills,
                    const Machine &machine) {
  bool found = false;
  for (LoopOp loop : collect<LoopOp>(kernel))
    if (machine.isGpu &&
        loop->getParentOfType<ParallelOp>().getLevel() == Level::Blocks)
      found |= prefetch(loop, fills);
  if (!found)
    kernel.emitRemark(
        "nothing is prefetched: that takes a GPU, and a load staged in chunks");
}

} // namespace dspk::compiler
