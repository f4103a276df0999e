// A block runs its points in phases. Without chunks there is one:
//
//   parallel blocks { parallel lanes { parallel registers { parallel vector {
//
// A chunked loop cuts the body in three: what comes before it, one phase for
// each chunk, and what comes after. Values that cross a cut are computed again
// if they can be, and otherwise wait in a slot of the block's scratch.
//
// Tiles may overshoot an axis. Such points compute with whatever their guarded
// loads give, and store nothing.

#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"
#include "passes/analysis/Variance.h"
#include "passes/math/TypeConversions.h"
#include "passes/matrix/Contract.h"
#include "passes/schedule/ScheduleChecks.h"
#include "passes/transforms/Ownership.h"
#include "passes/transforms/Team.h"

namespace dspk::compiler {

namespace {
struct Axis {
  Value index;
  IndexExpr extent;
  AxisSchedule schedule;
  IndexExpr block;
};

class Tiler {
public:
  Tiler(ParallelOp parallel, const Schedule &schedule);
  void run();

private:
  bool isChunked(Operation &op) const;
  void planSlots();
  void keepIfNeeded(Value value);
  Value createSlot(Type element, bool complex, ArrayRef<IndexExpr> shape,
                   bool workspace);
  Formulas addPoint(Formulas access) const;
  void save(Value slot, Value value);
  Value restore(Value slot, Type type);

  void enterPhase();
  Value lookUp(Value value);
  void provideOperands(Operation *op);
  void adapt(Operation *clone);
  void cloneIntoPhase(Operation &op);
  void runPart(LoopOp loop, StringRef name, const IndexExpr &start,
               const IndexExpr &count);
  void runInChunks(LoopOp loop);

  ParallelOp parallel;
  const Schedule &schedule;
  OpBuilder builder;
  Location loc;
  int64_t teamSize;
  std::vector<Axis> axes;
  SmallVector<StringRef> names;
  Block *blockBody = nullptr;
  /// What `where` needs of a block for any of its points to run.
  SmallVector<IndexExpr> blockRuns;

  /// Which piece of the body, between cuts, each op is in.
  DenseMap<Operation *, unsigned> pieces;
  llvm::MapVector<Value, Value> slots;
  /// The author's scratch, where it has to outlive a phase.
  DenseMap<Value, Value> widenedScratch;

  // The current phase.
  IRMapping mapping;
  SmallVector<IndexExpr> lanes, registers, vector;
  SmallVector<IndexExpr> inRange;
};
} // namespace

Tiler::Tiler(ParallelOp parallel, const Schedule &schedule)
    : parallel(parallel), schedule(schedule), builder(parallel),
      loc(parallel.getLoc()), teamSize(getTeamSize(parallel, schedule)) {
  for (auto [index, extent] :
       llvm::zip(parallel.getBody()->getArguments(), parallel.getIndices()))
    axes.push_back({index, extent, schedule.get(getName(index))});
  llvm::stable_sort(axes, [&](const Axis &a, const Axis &b) {
    return schedule.find(a.schedule.name) < schedule.find(b.schedule.name);
  });
  if (teamSize > 1)
    axes.push_back(
        {Value(), teamSize, {.name = kMemberAxis.str(), .lanes = teamSize}});
  for (const Axis &axis : axes)
    names.push_back(axis.schedule.name);
}

bool Tiler::isChunked(Operation &op) const {
  auto loop = dyn_cast<LoopOp>(op);
  return loop && schedule.get(getName(loop.getIndex())).chunk != 0;
}

/// Scratch with an array of `shape` for each point of the block.
Value Tiler::createSlot(Type element, bool complex, ArrayRef<IndexExpr> shape,
                        bool workspace) {
  SmallVector<IndexExpr> full;
  auto addAxes = [&](int64_t AxisSchedule::*count) {
    for (const Axis &axis : axes)
      if (axis.schedule.*count != 1)
        full.emplace_back(axis.schedule.*count);
  };
  addAxes(&AxisSchedule::lanes);
  int64_t laneAxes = std::ssize(full);
  addAxes(&AxisSchedule::tile);
  llvm::append_range(full, shape);
  addAxes(&AxisSchedule::vector);
  auto slot =
      ScratchOp::create(builder, loc, element, complex, full, workspace);
  slot.setLaneAxes(laneAxes);
  return slot;
}

/// Turns an access to one point's array into one to its slot.
Formulas Tiler::addPoint(Formulas access) const {
  auto isAxis = [](const IndexExpr &index) { return index != 0; };
  SmallVector<IndexExpr, 2> indices;
  llvm::copy_if(lanes, std::back_inserter(indices), isAxis);
  llvm::copy_if(registers, std::back_inserter(indices), isAxis);
  llvm::append_range(indices, access.indices);
  llvm::copy_if(vector, std::back_inserter(indices), isAxis);
  access.indices = indices;
  return access;
}

void Tiler::save(Value slot, Value value) {
  Type type = value.getType();
  StoreOp::create(builder, loc,
                  createCast(builder, loc, value, type, getStoredType(type)),
                  slot, addPoint({}));
}

Value Tiler::restore(Value slot, Type type) {
  Value kept = LoadOp::create(builder, loc, slot, addPoint({})).getResult(0);
  return createCast(builder, loc, kept, kept.getType(), type);
}

/// Gives a slot to `value`, or to what it is computed from.
void Tiler::keepIfNeeded(Value value) {
  Operation *op = value.getDefiningOp();
  if (!op || !pieces.contains(op) || isa<ScratchOp>(op) ||
      slots.contains(value))
    return;
  if (!isRepeatable(op))
    slots[value] = createSlot(getStoredType(value.getType()), /*complex=*/false,
                              {}, /*workspace=*/false);
  else
    for (Value operand : op->getOperands())
      keepIfNeeded(operand);
}

void Tiler::planSlots() {
  auto ops = parallel.getBody()->without_terminator();
  unsigned piece = 0;
  for (Operation &op : ops) {
    piece += isChunked(op);
    pieces[&op] = piece;
    piece += isChunked(op);
  }
  if (piece == 0)
    return;
  for (Operation &op : ops) {
    if (auto scratch = dyn_cast<ScratchOp>(op))
      widenedScratch[scratch] = createSlot(
          scratch.getType().getElement(), scratch.getType().getComplex(),
          scratch.getIndices(), scratch.getWorkspace());
    for (Value result : op.getResults()) {
      bool crosses = llvm::any_of(result.getUses(), [&](OpOperand &use) {
        Operation *user =
            parallel.getBody()->findAncestorOpInBlock(*use.getOwner());
        return pieces[user] != pieces[&op];
      });
      if (crosses || isChunked(op))
        keepIfNeeded(result);
    }
  }
}

/// Opens a phase at the builder, and leaves the builder at one point of it.
void Tiler::enterPhase() {
  auto enter = [&](Level level, int64_t AxisSchedule::*count) {
    SmallVector<IndexExpr> counts;
    for (const Axis &axis : axes)
      counts.emplace_back(axis.schedule.*count);
    return enterParallel(builder, loc, level, names, counts);
  };
  lanes = enter(Level::Lanes, &AxisSchedule::lanes);
  Operation *phase = builder.getBlock()->getParentOp();
  auto hasWork = TestOp::create(builder, loc, ArrayRef<IndexExpr>());
  builder.setInsertionPoint(
      scf::IfOp::create(builder, loc, hasWork).thenYield());
  registers = enter(Level::Registers, &AxisSchedule::tile);
  Operation *tile = builder.getBlock()->getParentOp();
  vector = enter(Level::Vector, &AxisSchedule::vector);

  mapping.clear();
  inRange.clear();
  for (auto [axis, lane, reg, element] :
       llvm::zip(axes, lanes, registers, vector)) {
    if (!axis.index)
      continue;
    IndexExpr index = axis.schedule.locate(axis.block, lane, reg, element);
    mapping.map(axis.index, IndexOp::create(builder, loc, index));
    inRange.push_back(lessThan(index, axis.extent));
    // Teams must all reach their barriers.
    if (lane != 0 && teamSize == 1)
      addConditions(hasWork,
                    lessThan(axis.schedule.locate(axis.block, lane, IndexExpr(),
                                                  IndexExpr()),
                             axis.extent));
  }
  for (const IndexExpr &written : getWhere(parallel)) {
    const IndexExpr &condition = inRange.emplace_back(written.remap(mapping));
    addCondition(blockRuns,
                 getBound(condition, Side::Upper, phase).value_or(0));
    if (teamSize == 1)
      addConditions(hasWork,
                    getBound(condition, Side::Upper, tile).value_or(0));
  }
}

/// The current phase's version of a value of the original body.
Value Tiler::lookUp(Value value) {
  Operation *op = value.getDefiningOp();
  if (mapping.contains(value) || !op || !pieces.contains(op) ||
      widenedScratch.contains(value))
    return mapping.lookupOrDefault(value);
  if (Value slot = slots.lookup(value)) {
    mapping.map(value, restore(slot, value.getType()));
  } else {
    provideOperands(op);
    builder.clone(*op, mapping);
  }
  return mapping.lookup(value);
}

void Tiler::provideOperands(Operation *op) {
  op->walk([&](Operation *nested) {
    for (Value operand : nested->getOperands())
      lookUp(operand);
  });
}

/// Points a clone's accesses at this point's scratch, and keeps points beyond
/// the end of an axis from having effects.
void Tiler::adapt(Operation *clone) {
  clone->walk([&](Operation *op) {
    Value array = getAccessedArray(op);
    if (Value slot = widenedScratch.lookup(array)) {
      op->setOperand(0, slot);
      setFormulas(op, addPoint(getFormulas(op)));
    } else if (isWrite(op) && isa<BlockArgument>(array)) {
      addConditions(op, inRange);
    }
  });
}

void Tiler::cloneIntoPhase(Operation &op) {
  provideOperands(&op);
  adapt(builder.clone(op, mapping));
  for (Value result : op.getResults())
    if (Value slot = slots.lookup(result))
      save(slot, mapping.lookup(result));
}

/// `count` iterations of a chunked loop in the current phase.
void Tiler::runPart(LoopOp loop, StringRef name, const IndexExpr &start,
                    const IndexExpr &count) {
  for (Operation &op : *loop.getBody())
    provideOperands(&op);
  Values carried;
  for (Value result : loop.getResults())
    carried.push_back(restore(slots[result], result.getType()));
  LoopOp part = createLoop(builder, loop.getLoc(), name, count, carried,
                           [&](const IndexExpr &index, ValueRange values) {
                             return cloneIteration(builder, loop, start + index,
                                                   values, mapping);
                           });
  part.inheritMeaning(loop);
  adapt(part);
  for (auto [result, value] : llvm::zip(loop.getResults(), part.getResults()))
    save(slots[result], value);
}

void Tiler::runInChunks(LoopOp loop) {
  for (auto [initial, result] : llvm::zip(loop.getInitial(), loop.getResults()))
    save(slots[result], lookUp(initial));

  StringRef name = getName(loop.getIndex());
  int64_t chunk = schedule.get(name).chunk;
  bool peels = schedule.get(name).peel;
  IndexExpr count = loop.getCount();
  for (const Axis &axis : axes)
    count = count.replace(Atom(axis.index), axis.block);
  builder.setInsertionPoint(blockBody->getTerminator());
  auto chunks = LoopOp::create(builder, loc, (name + ".chunk").str(),
                               peels ? floorDiv(max(count, 0), chunk)
                                     : ceilDiv(count, chunk),
                               ValueRange());
  builder.setInsertionPoint(chunks.getYield());
  IndexExpr start = IndexExpr(Atom(chunks.getIndex())) * chunk;
  enterPhase();
  runPart(loop, name, start, peels ? chunk : min(chunk, count - start));

  builder.setInsertionPoint(blockBody->getTerminator());
  enterPhase();
  if (peels)
    runPart(loop, (name + kRestSuffix).str(), chunks.getCount() * chunk,
            count - chunks.getCount() * chunk);
}

void Tiler::run() {
  SmallVector<IndexExpr> counts;
  for (const Axis &axis : axes)
    counts.push_back(ceilDiv(axis.extent, axis.schedule.getBlockSize()));
  for (auto [axis, block] : llvm::zip(
           axes, enterParallel(builder, loc, Level::Blocks, names, counts)))
    axis.block = block;
  auto runs = TestOp::create(builder, loc, ArrayRef<IndexExpr>());
  blockBody = scf::IfOp::create(builder, loc, runs).thenBlock();
  builder.setInsertionPointToStart(blockBody);

  planSlots();
  enterPhase();
  for (Operation &op : parallel.getBody()->without_terminator()) {
    if (isChunked(op))
      runInChunks(cast<LoopOp>(op));
    else if (!isa<WhereOp>(op) &&
             (!isa<ScratchOp>(op) || widenedScratch.empty()))
      cloneIntoPhase(op);
  }
  addConditions(runs, blockRuns);
  parallel.erase();
}

static void splitIntoPhases(LoopOp loop, int64_t phases) {
  OpBuilder builder(loop);
  LoopOp outer = createLoop(
      builder, loop.getLoc(), (getName(loop.getIndex()) + ".phase").str(),
      phases, loop.getInitial(),
      [&](const IndexExpr &phase, ValueRange carried) {
        return Values(
            cloneStrided(builder, loop, phase, phases, carried).getResults());
      });
  replaceOp(loop, outer.getResults());
}

static void scheduleLoop(LoopOp loop, const AxisSchedule &axis) {
  loop.setUnroll(axis.unroll);
  loop.setRoll(axis.roll);
  if (axis.phases > 1)
    splitIntoPhases(loop, axis.phases);
}

/// Gives loops with a limit a constant bound, which staging needs.
static void limitLoops(ParallelOp parallel, const Schedule &schedule) {
  OpBuilder builder(parallel);
  for (LoopOp loop : collect<LoopOp>(parallel))
    if (int64_t limit = schedule.get(getName(loop.getIndex())).limit) {
      RequireOp::create(builder, loop.getLoc(), limit - loop.getCount());
      setFormulas(loop, {{min(limit, loop.getCount())}, {}});
    }
}

/// A point past the end of an axis must not run a loop that data count, unless
/// it counts as the points before it do. Then they can all share the loop.
static void confineCounts(ParallelOp parallel) {
  llvm::MapVector<Operation *, SmallVector<IndexExpr>> confined;
  parallel.getBody()->walk([&](Operation *op) {
    if (isa<LoopOp>(op) || isTeam(op))
      confined[op] = getWhere(parallel);
  });
  for (auto [index, extent] :
       llvm::zip(parallel.getBody()->getArguments(), parallel.getIndices())) {
    Variance variance(parallel, index);
    for (auto &[op, conditions] : confined) {
      bool differs = false;
      for (Operation *outer = op; outer != parallel;
           outer = outer->getParentOp())
        differs |= variance.diverges(outer);
      if (differs)
        conditions.push_back(lessThan(Atom(index), extent));
    }
  }
  for (auto &[op, conditions] : confined)
    if (!conditions.empty())
      confineCount(op, conditions);
}

static void alignArrays(KernelOp kernel, const Recipe &recipe) {
  for (BlockArgument argument : kernel.getBody()->getArguments()) {
    auto array = dyn_cast<ArrayType>(argument.getType());
    if (array && llvm::is_contained(recipe.schedule.aligned, getName(argument)))
      argument.setType(ArrayType::get(kernel.getContext(), array.getElement(),
                                      array.getComplex(), array.getRank(),
                                      array.getAccess(), array.getUnitAxis(),
                                      recipe.machine.vectorBytes));
  }
}

LogicalResult tile(KernelOp kernel, const Recipe &recipe) {
  auto parallels = kernel.getBody()->getOps<ParallelOp>();
  if (parallels.empty()) // Nothing that it computes is stored.
    return kernel.emitOpError("has no effect: it stores nothing");
  ParallelOp parallel = *parallels.begin();
  if (failed(checkSchedule(parallel, recipe)))
    return failure();
  alignArrays(kernel, recipe);
  claimElements(parallel, recipe.schedule);
  limitLoops(parallel, recipe.schedule);
  confineCounts(parallel);
  if (recipe.schedule.matrix)
    tileContraction(parallel, recipe);
  else
    Tiler(parallel, recipe.schedule).run();
  for (LoopOp loop : collect<LoopOp>(kernel))
    scheduleLoop(loop, recipe.schedule.get(getName(loop.getIndex())));
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
