// Each guard in a register tile is replaced by its worst case over the tile,
// and one test of those chooses between the tile without guards and with them.

#include "passes/Guard.h"
#include "passes/Passes.h"
#include "passes/Ranges.h"
#include "passes/Rewriting.h"

namespace dspk::compiler {

/// The form of `condition` that a test outside `tile` can check, if there is
/// one that can hold.
static std::optional<IndexExpr> hoist(const IndexExpr &condition,
                                      Operation *tile) {
  std::optional<IndexExpr> worst = getBound(condition, Side::Lower, tile);
  if (!worst || isProvable(lessThan(*worst, 0)))
    return std::nullopt;
  return worst;
}

/// Removes the guards that `test` then implies. Tells whether one was in a
/// loop.
static bool removeGuards(ParallelOp tile, SmallVectorImpl<IndexExpr> &test) {
  bool inLoop = false;
  tile.walk([&](Operation *op) {
    if (!getAccessedArray(op))
      return;
    auto absorb = [&](const IndexExpr &condition) {
      std::optional<IndexExpr> worst = hoist(condition, tile);
      if (!worst)
        return false;
      addCondition(test, *worst);
      auto loop = op->getParentOfType<LoopOp>();
      inLoop |= loop && tile->isAncestor(loop);
      return true;
    };
    if (auto load = dyn_cast<LoadOp>(op); load && load.getEdge() == Edge::Clamp)
      if (llvm::all_of(getUnprovedBounds(load), absorb))
        load.setEdge(std::nullopt);
    Formulas formulas = getFormulas(op);
    llvm::erase_if(formulas.conditions, absorb);
    setFormulas(op, formulas);
  });
  return inLoop;
}

/// Names the accesses in the loops of an interior tile that still test.
static void remarkOnGuards(ParallelOp tile) {
  tile.walk([&](Operation *op) {
    Value array = getAccessedArray(op);
    auto loop = op->getParentOfType<LoopOp>();
    if (array && !getName(array).empty() && loop && tile->isAncestor(loop) &&
        !getFormulas(op).conditions.empty())
      op->emitRemark("%")
          << getName(array)
          << " keeps its guard in every tile: no bound on it is known before "
             "the tile starts";
  });
}

/// Edge tiles are few, so they trade speed for size.
static void shrink(ParallelOp tile, const Machine &machine) {
  tile.walk([](LoopOp loop) {
    loop.setUnroll(1);
    loop.setRoll(false);
  });
  // A GPU thread needs the tile's independent loads to hide their latency.
  if (!machine.isGpu)
    serialize(tile);
}

static void partitionTile(ParallelOp edge, const Machine &machine) {
  OpBuilder builder(edge);
  auto interior = cast<ParallelOp>(builder.clone(*edge));
  SmallVector<IndexExpr> test;
  bool inLoop = removeGuards(interior, test);
  remarkOnGuards(interior);
  if (test.empty() || (!inLoop && !collect<LoopOp>(edge).empty())) {
    edge.emitRemark("not partitioned: ")
        << (test.empty() ? "no guard can be lifted"
                         : "its loops have no guards");
    return interior.erase();
  }
  Location loc = edge.getLoc();
  auto branch =
      scf::IfOp::create(builder, loc, TestOp::create(builder, loc, test),
                        /*withElseRegion=*/true);
  interior->moveBefore(branch.thenYield());
  edge->moveBefore(branch.elseYield());
  shrink(edge, machine);
}

LogicalResult partition(KernelOp kernel, const Recipe &recipe) {
  for (ParallelOp tile : collectLevel(kernel, Level::Registers)) {
    if (recipe.schedule.guarded)
      tile.emitRemark("not partitioned: the schedule is 'guarded'");
    else if (!collect<PrefixOp>(tile).empty())
      tile.emitRemark("not partitioned: it scans");
    else
      partitionTile(tile, recipe.machine);
  }
  for (LoadOp load : collect<LoadOp>(kernel))
    if (load.getEdge() == Edge::Clamp)
      applyClamp(load);
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
