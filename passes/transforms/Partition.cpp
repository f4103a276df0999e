// Each guard in a register tile is replaced by its worst case over the tile,
// and one test of those chooses between the tile without guards and with them.
// A guard that data decide has no worst case until its loop runs, so on a CPU
// the rest of that loop's body is partitioned likewise.

#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"
#include "passes/analysis/Variance.h"
#include "passes/transforms/Guard.h"
#include "passes/transforms/NarrowEdges.h"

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

/// Whether `op` is a load whose guards are tested once a tile, on scalars. They
/// cost a CPU little, and lifted they could send whole loops to the edge's
/// code.
static bool isCheaplyGuarded(Operation *op, ParallelOp tile) {
  auto vector = dyn_cast<ParallelOp>(op->getParentOp());
  if (!isa<LoadOp>(op) || !vector || vector->getParentOp() != tile ||
      vector.getOps<LoopOp>().empty())
    return false;
  return !Variance(vector).anyVaries(op->getResults());
}

/// Removes `alarm`, if `test` can be made to rule it out. Tells whether it did.
static bool silence(Operation *alarm, ParallelOp tile,
                    SmallVectorImpl<IndexExpr> &test) {
  SmallVector<IndexExpr, 2> conditions = getFormulas(alarm).conditions;
  if (conditions.empty())
    return false;
  std::optional<IndexExpr> worst = hoist(lessThan(conditions.front(), 0), tile);
  // It may be one of the conditions that keep points inside their axes.
  if (!worst || llvm::any_of(test, [&](const IndexExpr &known) {
        return isProvable(lessThan(*worst + known, 0));
      }))
    return false;
  addCondition(test, *worst);
  alarm->erase();
  return true;
}

/// Removes the guards that `test` then implies. Tells whether one was in a
/// loop.
static bool removeGuards(ParallelOp tile, const Machine &machine,
                         SmallVectorImpl<IndexExpr> &test) {
  bool inLoop = false;
  tile.walk([&](Operation *op) {
    if (!getAccessedArray(op) || isAlarm(op) ||
        (!machine.isGpu && isCheaplyGuarded(op, tile)))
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
  for (AccumulateOp op : collect<AccumulateOp>(tile)) {
    auto loop = op->getParentOfType<LoopOp>();
    if (isAlarm(op) && silence(op, tile, test))
      inLoop |= loop && tile->isAncestor(loop);
  }
  return inLoop;
}

/// Removes what `known` implies from the tests in `tile`. A team's own test
/// would otherwise differ within the tile, and keep its loops from being
/// jammed.
static void simplifyTests(ParallelOp tile, ArrayRef<IndexExpr> known) {
  tile.walk([&](TestOp test) {
    Formulas formulas = getFormulas(test);
    llvm::erase_if(formulas.conditions, [&](const IndexExpr &condition) {
      std::optional<IndexExpr> worst = hoist(condition, tile);
      return worst && isProvable(*worst, known);
    });
    setFormulas(test, formulas);
  });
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

/// The least that `condition` is at any point of the `levels`, if the data that
/// it uses are alike in all `lanes`.
static std::optional<IndexExpr> getWorstPoint(IndexExpr condition,
                                              ArrayRef<ParallelOp> levels,
                                              const Variance &lanes) {
  for (ParallelOp level : levels)
    for (auto [index, count] :
         llvm::zip(level.getBody()->getArguments(), level.getIndices())) {
      int64_t factor = condition.getFactor(Atom(index));
      condition += (count - 1) * std::min<int64_t>(factor, 0) -
                   IndexExpr(Atom(index)) * factor;
    }
  if (condition.contains(
          [&](const Atom &leaf) { return lanes.varies(leaf.getValue()); }))
    return std::nullopt;
  return condition;
}

/// Gives an innermost loop's body, from its first vector load that data guard,
/// a version without guards.
static void partitionLoop(LoopOp loop, ParallelOp tile, ParallelOp vector) {
  Variance lanes(vector);
  auto isLiftable = [&](const IndexExpr &condition) {
    return condition.contains(isComputed) &&
           getWorstPoint(condition, {tile, vector}, lanes);
  };
  auto first = llvm::find_if(*loop.getBody(), [&](Operation &op) {
    if (isAlarm(&op))
      return llvm::any_of(getFormulas(&op).conditions, [&](const IndexExpr &c) {
        return isLiftable(c) && c.contains([&](const Atom &leaf) {
          return lanes.varies(leaf.getValue());
        });
      });
    return isa<LoadOp>(op) && lanes.anyVaries(op.getResults()) &&
           llvm::any_of(getFormulas(&op).conditions, isLiftable);
  });
  if (first == loop.getBody()->end())
    return;
  Operation *yield = loop.getBody()->getTerminator();
  SmallVector<Operation *> rest;
  for (Operation *op = &*first; op != yield; op = op->getNextNode())
    rest.push_back(op);

  OpBuilder builder(rest.front());
  auto test = TestOp::create(builder, loop.getLoc(), ArrayRef<IndexExpr>());
  SmallVector<IndexExpr> lifted;
  auto absorb = [&](const IndexExpr &condition) {
    std::optional<IndexExpr> worst =
        getWorstPoint(condition, {tile, vector}, lanes);
    if (!worst || worst->contains([&](const Atom &leaf) {
          return leaf.getValue().getParentBlock() == builder.getBlock();
        }))
      return false;
    addCondition(lifted, *worst);
    return true;
  };
  // Whether what is lifted so far makes a condition hold at every point.
  auto follows = [&](const IndexExpr &condition) {
    std::optional<IndexExpr> worst =
        getWorstPoint(condition, {tile, vector}, lanes);
    return worst && isProvable(*worst, lifted);
  };
  auto lift = [&](Operation *op) {
    Formulas formulas = getFormulas(op);
    SmallVectorImpl<IndexExpr> &conditions = formulas.conditions;
    // A load on the other side of a `?` never happens, and an alarm seldom.
    if (llvm::any_of(
            conditions,
            [&](const IndexExpr &c) { return follows(lessThan(c, 0)); }) ||
        (isAlarm(op) && !conditions.empty() &&
         conditions.front().contains(isComputed) &&
         absorb(lessThan(conditions.front(), 0))))
      conditions.assign({-1});
    else if (isa<LoadOp>(op))
      llvm::erase_if(conditions, absorb);
    setFormulas(op, formulas);
  };
  auto cloneRest = [&](bool lifts) {
    IRMapping mapping;
    SmallVector<Operation *> clones;
    for (Operation *op : rest)
      if (Operation *clone = clones.emplace_back(builder.clone(*op, mapping));
          lifts && (isa<LoadOp>(clone) || isAlarm(clone)))
        lift(clone);
    for (Operation *clone : clones)
      if (lifts && isa<TestOp>(clone)) {
        Formulas formulas = getFormulas(clone);
        llvm::erase_if(formulas.conditions, follows);
        setFormulas(clone, formulas);
      }
    return llvm::map_to_vector(yield->getOperands(), [&](Value value) {
      return mapping.lookupOrDefault(value);
    });
  };
  yield->setOperands(createIfElse(
      builder, loop.getLoc(), test, yield->getOperandTypes(),
      [&] { return cloneRest(true); }, [&] { return cloneRest(false); }));
  addConditions(test, lifted);
  for (Operation *op : llvm::reverse(rest))
    op->erase();
}

static void partitionLoops(ParallelOp tile) {
  for (ParallelOp vector : collectLevel(tile, Level::Vector))
    for (LoopOp loop : collect<LoopOp>(vector))
      if (!loop.getRoll() && !loop.getFlags() &&
          collect<LoopOp>(loop).size() == 1)
        partitionLoop(loop, tile, vector);
}

/// Whether `loop` loads long vectors that pass through buffers at an edge.
static bool loadsThroughBuffers(LoopOp loop, const Machine &machine) {
  auto vector = loop->getParentOfType<ParallelOp>();
  if (!buffersRowEnds(machine) || vector.getLevel() != Level::Vector ||
      llvm::none_of(vector.getIndices(), [&](const IndexExpr &lanes) {
        return isLongVector(lanes.getOffset(), machine);
      }))
    return false;
  Variance lanes(vector);
  auto loads = llvm::filter_to_vector(loop.getOps<LoadOp>(), [&](LoadOp load) {
    return lanes.anyVaries(load.getResults());
  });
  return !loads.empty() && llvm::all_of(loads, [](LoadOp load) {
    return getArrayType(load.getArray()).getElementBytes() < kWordBytes;
  });
}

/// Whether `tile` has no loop, and copies enough for jam to transpose squares.
static bool maySquare(ParallelOp tile) {
  return collect<LoopOp>(tile).empty() &&
         llvm::any_of(
             collectLevel(tile, Level::Vector), [&](ParallelOp vector) {
               int64_t width = countLanes(vector);
               return width > 1 &&
                      llvm::any_of(tile.getIndices(),
                                   [&](const IndexExpr &count) {
                                     return count.getOffset() % width == 0;
                                   });
             });
}

/// Edge tiles are few, so they trade speed for size.
static void shrink(ParallelOp tile, const Machine &machine) {
  tile.walk([&](LoopOp loop) {
    // Each round waits for its buffers, as long for one as for many.
    if (!loadsThroughBuffers(loop, machine))
      loop.setUnroll(1);
    loop.setRoll(false);
  });
  // A GPU thread needs the tile's independent loads to hide their latency.
  if (!machine.isGpu && !maySquare(tile))
    serialize(tile);
}

static void partitionTile(ParallelOp edge, const Machine &machine) {
  OpBuilder builder(edge);
  auto interior = cast<ParallelOp>(builder.clone(*edge));
  SmallVector<IndexExpr> test;
  bool inLoop = removeGuards(interior, machine, test);
  remarkOnGuards(interior);
  if (test.empty() || (!inLoop && !collect<LoopOp>(edge).empty())) {
    edge.emitRemark("not partitioned: ")
        << (test.empty() ? "no guard can be lifted"
                         : "its loops have no guards");
    return interior.erase();
  }
  simplifyTests(interior, test);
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
  // Edge tiles are no longer among these.
  if (!recipe.machine.isGpu && !recipe.schedule.guarded)
    llvm::for_each(collectLevel(kernel, Level::Registers), partitionLoops);
  for (LoadOp load : collect<LoadOp>(kernel))
    if (load.getEdge() == Edge::Clamp)
      applyClamp(load);
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
