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

#include "passes/Casts.h"
#include "passes/Passes.h"
#include "passes/Ranges.h"
#include "passes/Rewriting.h"
#include "passes/ScheduleChecks.h"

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
  Value createSlot(Type element, bool complex, ArrayRef<int64_t> shape);
  Formulas addPoint(Formulas access) const;
  void save(Value slot, Value value);
  Value restore(Value slot, Type type);

  void enterPhase();
  Value lookUp(Value value);
  void provideOperands(Operation *op);
  void adapt(Operation *clone);
  void cloneIntoPhase(Operation &op);
  void runInChunks(LoopOp loop);

  ParallelOp parallel;
  const Schedule &schedule;
  OpBuilder builder;
  Location loc;
  std::vector<Axis> axes;
  SmallVector<StringRef> names;
  Block *blockBody = nullptr;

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
      loc(parallel.getLoc()) {
  for (auto [index, extent] :
       llvm::zip(parallel.getBody()->getArguments(), parallel.getIndices()))
    axes.push_back({index, extent, schedule.get(getName(index))});
  auto position = [&](const Axis &axis) {
    auto found = llvm::find(schedule.axes, axis.schedule);
    return found == schedule.axes.end() ? -1 : found - schedule.axes.begin();
  };
  llvm::stable_sort(axes, [&](const Axis &a, const Axis &b) {
    return position(a) < position(b);
  });
  for (const Axis &axis : axes)
    names.push_back(getName(axis.index));
}

bool Tiler::isChunked(Operation &op) const {
  auto loop = dyn_cast<LoopOp>(op);
  return loop && schedule.get(getName(loop.getIndex())).chunk != 0;
}

/// Scratch holds neither indices nor booleans, so those wait as integers.
static Type getSlotType(Type type) {
  if (type.isIndex() || type.isInteger(1))
    return IntegerType::get(type.getContext(), type.isIndex() ? 64 : 32);
  return type;
}

/// Scratch with an array of `shape` for each point of the block.
Value Tiler::createSlot(Type element, bool complex, ArrayRef<int64_t> shape) {
  SmallVector<int64_t> full;
  auto addAxes = [&](int64_t AxisSchedule::*count) {
    for (const Axis &axis : axes)
      if (axis.schedule.*count != 1)
        full.push_back(axis.schedule.*count);
  };
  addAxes(&AxisSchedule::lanes);
  int64_t laneAxes = std::ssize(full);
  addAxes(&AxisSchedule::tile);
  llvm::append_range(full, shape);
  addAxes(&AxisSchedule::vector);
  auto slot = ScratchOp::create(builder, loc, element, complex, full);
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
                  createCast(builder, loc, value, type, getSlotType(type)),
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
    slots[value] = createSlot(getSlotType(value.getType()), false, {});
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
      widenedScratch[scratch] = createSlot(scratch.getType().getElement(),
                                           scratch.getType().getComplex(),
                                           scratch.getConstantShape());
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
  auto locate = [](const Axis &axis, const IndexExpr &lane,
                   const IndexExpr &reg, const IndexExpr &element) {
    const AxisSchedule &s = axis.schedule;
    IndexExpr group = s.spread ? reg * s.lanes + lane : lane * s.tile + reg;
    return axis.block * s.getBlockSize() + group * s.vector + element;
  };

  lanes = enter(Level::Lanes, &AxisSchedule::lanes);
  SmallVector<IndexExpr> hasWork;
  for (auto [axis, lane] : llvm::zip(axes, lanes))
    if (lane != 0)
      hasWork.push_back(lessThan(locate(axis, lane, 0, 0), axis.extent));
  auto branch =
      scf::IfOp::create(builder, loc, TestOp::create(builder, loc, hasWork));
  builder.setInsertionPoint(branch.thenYield());
  registers = enter(Level::Registers, &AxisSchedule::tile);
  vector = enter(Level::Vector, &AxisSchedule::vector);

  mapping.clear();
  inRange.clear();
  for (auto [axis, lane, reg, element] :
       llvm::zip(axes, lanes, registers, vector)) {
    IndexExpr index = locate(axis, lane, reg, element);
    mapping.map(axis.index, IndexOp::create(builder, loc, index));
    inRange.push_back(lessThan(index, axis.extent));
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
    } else if (isa<StoreOp>(op) && isa<BlockArgument>(array)) {
      addConditions(op, inRange);
    } else if (auto loop = dyn_cast<LoopOp>(op)) {
      // A count from memory that nothing wrote could be huge.
      if (!loop.getCount().contains(isComputed))
        return;
      OpBuilder before(loop);
      Atom counts(TestOp::create(before, loc, inRange));
      setFormulas(loop, {{loop.getCount() * counts}, {}});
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

void Tiler::runInChunks(LoopOp loop) {
  for (auto [initial, result] : llvm::zip(loop.getInitial(), loop.getResults()))
    save(slots[result], lookUp(initial));

  StringRef name = getName(loop.getIndex());
  int64_t chunk = schedule.get(name).chunk;
  IndexExpr count = loop.getCount();
  builder.setInsertionPoint(blockBody->getTerminator());
  auto chunks = LoopOp::create(builder, loc, (name + ".chunk").str(),
                               ceilDiv(count, chunk), ValueRange());
  builder.setInsertionPoint(chunks.getYield());
  enterPhase();
  for (Operation &op : *loop.getBody())
    provideOperands(&op);
  Values carried;
  for (Value result : loop.getResults())
    carried.push_back(restore(slots[result], result.getType()));
  IndexExpr start = IndexExpr(Atom(chunks.getIndex())) * chunk;
  LoopOp part = createLoop(
      builder, loop.getLoc(), name, min(chunk, count - start), carried,
      [&](const IndexExpr &index, ValueRange values) {
        return cloneIteration(builder, loop, start + index, values, mapping);
      });
  part.setFold(loop.getFold());
  adapt(part);
  for (auto [result, value] : llvm::zip(loop.getResults(), part.getResults()))
    save(slots[result], value);

  builder.setInsertionPoint(blockBody->getTerminator());
  enterPhase();
}

void Tiler::run() {
  SmallVector<IndexExpr> counts;
  for (const Axis &axis : axes)
    counts.push_back(ceilDiv(axis.extent, axis.schedule.getBlockSize()));
  for (auto [axis, block] : llvm::zip(
           axes, enterParallel(builder, loc, Level::Blocks, names, counts)))
    axis.block = block;
  blockBody = builder.getBlock();

  planSlots();
  enterPhase();
  for (Operation &op : parallel.getBody()->without_terminator()) {
    if (isChunked(op))
      runInChunks(cast<LoopOp>(op));
    else if (!isa<ScratchOp>(op) || widenedScratch.empty())
      cloneIntoPhase(op);
  }
  parallel.erase();
}

/// The iterations `first`, `first + step` and so on of `loop`.
static LoopOp createStrided(OpBuilder &builder, LoopOp loop,
                            const IndexExpr &first, int64_t step,
                            ValueRange initial) {
  LoopOp strided = createLoop(
      builder, loop.getLoc(), getName(loop.getIndex()),
      ceilDiv(loop.getCount() - first, step), initial,
      [&](const IndexExpr &index, ValueRange carried) {
        return cloneIteration(builder, loop, index * step + first, carried);
      });
  strided.setFold(loop.getFold());
  strided.setUnroll(loop.getUnroll());
  strided.setRoll(loop.getRoll());
  return strided;
}

/// Each element of the vector folds every `width`th term.
static void splitOverVector(LoopOp loop, Fold fold, int64_t width) {
  OpBuilder builder(loop);
  Location loc = loop.getLoc();
  Type type = loop.getType(0);
  auto reduce = ReduceOp::create(builder, loc, type, fold, Level::Vector,
                                 getName(loop.getIndex()), width);
  Value total =
      createFold(builder, loc, fold, loop.getInitial().front(), reduce);
  Operation *yield = reduce.getBody()->getTerminator();
  builder.setInsertionPoint(yield);
  yield->setOperands(
      createStrided(builder, loop, Atom(reduce.getBody()->getArgument(0)),
                    width, createIdentity(builder, loc, fold, type))
          .getResults());
  replaceOp(loop, total);
}

static void splitIntoPhases(LoopOp loop, int64_t phases) {
  OpBuilder builder(loop);
  LoopOp outer = createLoop(
      builder, loop.getLoc(), (getName(loop.getIndex()) + ".phase").str(),
      phases, loop.getInitial(),
      [&](const IndexExpr &phase, ValueRange carried) {
        return Values(
            createStrided(builder, loop, phase, phases, carried).getResults());
      });
  replaceOp(loop, outer.getResults());
}

static void scheduleLoop(LoopOp loop, const AxisSchedule &axis) {
  loop.setUnroll(axis.unroll);
  loop.setRoll(axis.roll);
  if (std::optional<Fold> fold = loop.getFold(); fold && axis.vector > 1)
    splitOverVector(loop, *fold, axis.vector);
  else if (axis.phases > 1)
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
  limitLoops(parallel, recipe.schedule);
  Tiler(parallel, recipe.schedule).run();
  for (LoopOp loop : collect<LoopOp>(kernel))
    scheduleLoop(loop, recipe.schedule.get(getName(loop.getIndex())));
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
