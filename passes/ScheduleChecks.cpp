#include "passes/ScheduleChecks.h"

#include "passes/Rewriting.h"

namespace dspk::compiler {

/// Copies of a body that tiles and unrolling may make together. Beyond it,
/// compiling takes minutes and the code leaves the instruction cache.
static constexpr int64_t kMaxCopies = 8192;
/// The points of one block, whose state all lives in scratch.
static constexpr int64_t kMaxBlockPoints = 1 << 24;
/// SPIR-V has no wider vectors, and no GPU has wider accesses.
static constexpr int64_t kMaxGpuVector = 4;
static constexpr int64_t kMaxCpuVector = 64;

bool canLimit(LoopOp loop) {
  return !loop.getCount().contains([](const Atom &leaf) {
    auto argument = dyn_cast<BlockArgument>(leaf.getValue());
    return !argument || !isa<KernelOp>(argument.getOwner()->getParentOp());
  });
}

bool canChunk(LoopOp loop, ParallelOp parallel) {
  return loop->getParentOp() == parallel && canLimit(loop);
}

static InFlightDiagnostic reject(Operation *op, StringRef name) {
  return op->emitError("the schedule of '") << name << "' ";
}

static LogicalResult checkLoop(LoopOp loop, ParallelOp parallel,
                               const AxisSchedule &axis) {
  StringRef name = axis.name;
  if (axis.lanes > 1 || axis.tile > 1 || axis.spread)
    return reject(loop, name) << "has lanes or a tile, but it is not parallel";
  if ((axis.vector > 1 || axis.phases > 1) && !loop.getFold())
    return reject(loop, name) << "reorders it, but it is not a reduction";
  if (axis.vector > 1 && axis.phases > 1)
    return reject(loop, name) << "has both a vector and phases";
  if (axis.vector > 1)
    for (LoopOp inner : collect<LoopOp>(loop))
      if (inner != loop && getName(inner.getIndex()) == name)
        return reject(loop, name) << "would nest one vector in another";
  bool effects = !collect<StoreOp>(loop).empty();
  if ((axis.vector > 1 || axis.phases > 1) && effects)
    return reject(loop, name) << "reorders it, but it stores";
  if (axis.chunk && !canChunk(loop, parallel))
    return reject(loop, name) << "has chunks, which need a loop directly in "
                                 "dspk.parallel that counts by sizes alone";
  if (axis.limit && !canLimit(loop))
    return reject(loop, name) << "has a limit, but sizes alone do not count it";
  return success();
}

static LogicalResult checkNames(KernelOp kernel, const Schedule &schedule) {
  auto hasArgument = [&](StringRef name, bool array) {
    return llvm::any_of(kernel.getBody()->getArguments(), [&](Value argument) {
      return getName(argument) == name &&
             isa<ArrayType>(argument.getType()) == array;
    });
  };
  for (const auto &name :
       llvm::concat<const std::string>(schedule.staged, schedule.aligned))
    if (!hasArgument(name, true))
      return kernel.emitError("the schedule names '")
             << name << "', which is no array";
  for (const auto &[name, value] : schedule.values)
    if (!hasArgument(name, false))
      return kernel.emitError("the schedule sets '")
             << name << "', which is no size";
  return success();
}

/// The most copies that unrolling makes of anything inside `op`.
static int64_t countUnrolled(Operation *op, const Schedule &schedule) {
  int64_t most = 1;
  for (Region &region : op->getRegions())
    for (Operation &nested : region.getOps())
      most = std::max(most, countUnrolled(&nested, schedule));
  if (auto loop = dyn_cast<LoopOp>(op))
    most *= schedule.get(getName(loop.getIndex())).unroll;
  return std::min(most, kMaxCopies + 1);
}

LogicalResult checkSchedule(ParallelOp parallel, const Recipe &recipe) {
  const Schedule &schedule = recipe.schedule;
  const Machine &machine = recipe.machine;
  if (parallel.getLevel())
    return parallel.emitOpError("is already tiled");
  if (failed(checkNames(parallel->getParentOfType<KernelOp>(), schedule)))
    return failure();

  llvm::StringSet<> known;
  int64_t threads = 1, points = 1, copies = countUnrolled(parallel, schedule);
  for (Value index : parallel.getBody()->getArguments()) {
    AxisSchedule axis = schedule.get(getName(index));
    known.insert(axis.name);
    if (axis.chunk || axis.limit || axis.phases > 1 || axis.unroll > 1 ||
        axis.roll)
      return reject(parallel, axis.name) << "is for a loop, but it is parallel";
    if (llvm::MulOverflow(points, axis.getBlockSize(), points) ||
        points > kMaxBlockPoints)
      return reject(parallel, axis.name)
             << "makes a block of more than " << kMaxBlockPoints << " points";
    threads *= axis.lanes;
    copies *= axis.tile;
  }
  if (machine.isGpu && threads > machine.maxThreads)
    return parallel.emitError("the schedule has ")
           << threads << " lanes, but the target runs " << machine.maxThreads;
  if (copies > kMaxCopies)
    return parallel.emitError(
               "the schedule's tiles and unrolling make more than ")
           << kMaxCopies << " copies";

  for (LoopOp loop : collect<LoopOp>(parallel)) {
    AxisSchedule axis = schedule.get(getName(loop.getIndex()));
    known.insert(axis.name);
    if (failed(checkLoop(loop, parallel, axis)))
      return failure();
  }

  bool vectorized = false;
  int64_t widest = machine.isGpu ? kMaxGpuVector : kMaxCpuVector;
  for (const AxisSchedule &axis : schedule.axes) {
    if (!known.contains(axis.name))
      return reject(parallel, axis.name)
             << "has no axis; short constant loops are unrolled";
    if (axis.vector > widest || !llvm::isPowerOf2_64(axis.vector))
      return reject(parallel, axis.name)
             << "needs a vector that is a power of two up to " << widest;
    if (axis.vector > 1 && std::exchange(vectorized, true))
      return reject(parallel, axis.name) << "has a second vector";
  }
  return success();
}

} // namespace dspk::compiler
