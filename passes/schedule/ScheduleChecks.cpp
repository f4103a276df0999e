#include "passes/schedule/ScheduleChecks.h"

#include "passes/matrix/Unit.h"
#include "passes/transforms/Team.h"

namespace dspk::compiler {

/// Copies of a body that tiles and unrolling may make together. Beyond it,
/// compiling takes minutes and the code leaves the instruction cache.
static constexpr int64_t kMaxCopies = 8192;
/// The points of one block, whose state all lives in scratch.
static constexpr int64_t kMaxBlockPoints = 1 << 24;
/// The bytes that fill a GPU's widest access, and a CPU's widest register.
static constexpr int64_t kMaxGpuVector = 16, kMaxCpuVector = 64;

bool canLimit(LoopOp loop) {
  return !loop.getCount().contains([](const Atom &leaf) {
    auto argument = dyn_cast<BlockArgument>(leaf.getValue());
    return !argument || !isa<KernelOp>(argument.getOwner()->getParentOp());
  });
}

bool canChunk(LoopOp loop, ParallelOp parallel) {
  return loop->getParentOp() == parallel &&
         !loop.getCount().contains(
             [](const Atom &leaf) { return isa<OpResult>(leaf.getValue()); });
}

static InFlightDiagnostic reject(Operation *op, StringRef name) {
  return op->emitError("the schedule of '") << name << "' ";
}

static LogicalResult checkLoop(LoopOp loop, ParallelOp parallel,
                               const Schedule &schedule) {
  StringRef name = getName(loop.getIndex());
  AxisSchedule axis = schedule.get(name);
  std::optional<StringRef> fold = loop.getFold();
  if ((axis.lanes > 1 || axis.tile > 1) && !fold)
    return reject(loop, name) << "has lanes or a tile, but it is not parallel";
  bool reorders = axis.getBlockSize() > 1 || axis.phases > 1;
  if (reorders && !fold)
    return reject(loop, name) << "reorders it, but it is not a reduction";
  if (reorders && !isDealable(loop))
    return reject(loop, name) << "reorders it, but it stores";
  if (axis.phases > 1 && axis.getBlockSize() > 1)
    return reject(loop, name)
           << "has both a vector and phases, or lanes or a tile and phases";
  if (axis.phases > 1 && !Fold(loop, fold.value_or("")).commutes())
    return reject(loop, name)
           << "has phases, but its combiner is not commutative";
  if (axis.chunk && !canChunk(loop, parallel))
    return reject(loop, name) << "has chunks, which need a loop directly in "
                                 "dspk.parallel that no data counts";
  for (Value index : getAxes(parallel))
    if (axis.chunk && loop.getCount().uses(index) &&
        schedule.get(getName(index)).getBlockSize() > 1)
      return reject(loop, name) << "has chunks, but its count differs along '"
                                << getName(index) << "' within a block";
  if (axis.limit && !canLimit(loop))
    return reject(loop, name) << "has a limit, but sizes alone do not count it";
  return success();
}

static bool hasVector(Operation *op, const Schedule &schedule) {
  return isa<LoopOp, ParallelOp>(op) &&
         llvm::any_of(getAxes(op), [&](Value index) {
           return schedule.get(getName(index)).vector > 1;
         });
}

/// Checks a loop or `parallel` against those around it.
static LogicalResult checkNesting(Operation *op, const Schedule &schedule,
                                  int64_t teamSize) {
  bool inVector = false, inPhase = false;
  for (Operation *outer = op->getParentOp(); outer;
       outer = outer->getParentOp()) {
    inVector |= hasVector(outer, schedule);
    inPhase |= isDealt(outer, schedule);
  }
  bool scans = !op->getRegion(0).getOps<ScanOp>().empty();
  for (Value index : getAxes(op)) {
    AxisSchedule axis = schedule.get(getName(index));
    StringRef name = axis.name;
    if (inVector && (axis.vector > 1 || (scans && axis.tile > 1)))
      return reject(op, name)
             << "would nest one vector in another, or a scan's tile in one";
    inVector |= axis.vector > 1;
    if (inPhase && axis.lanes > 1)
      return reject(op, name)
             << "has lanes, but stands in what is dealt out already";
    if (scans && (axis.spread || axis.lanes != teamSize))
      return reject(op, name) << "scans, so needs all " << teamSize
                              << " lanes of the team, and no 'spread'";
    if (isa<ParallelOp>(op) && (axis.chunk || axis.limit || axis.phases > 1 ||
                                axis.roll || (axis.unroll > 1 && !isTeam(op))))
      return reject(op, name) << "is for a loop, but it is parallel";
    if (teamSize > 1 && (axis.chunk || (isa<KernelOp>(op->getParentOp()) &&
                                        axis.getBlockSize() > axis.lanes)))
      return reject(op, name)
             << "has chunks, a tile or a vector around a team with lanes";
  }
  return success();
}

static LogicalResult checkTeams(ParallelOp parallel, const Recipe &recipe,
                                int64_t teamSize, int64_t threads) {
  const Machine &machine = recipe.machine;
  int64_t subgroup = recipe.schedule.subgroup;
  if ((teamSize > 1 || subgroup != 0) && !machine.isGpu)
    return parallel.emitError(
        "only a GPU has subgroups, and lanes for a team or a reduction");
  if (!llvm::isPowerOf2_64(teamSize))
    return parallel.emitError("the schedule has teams of ")
           << teamSize << " lanes, which is no power of two";
  if (teamSize > 1 && !recipe.schedule.staged.empty())
    return parallel.emitError("the schedule stages arrays for teams with "
                              "lanes; those share scratch instead");
  if (subgroup != 0 &&
      (machine.subgroupsDiffer ? !llvm::isPowerOf2_64(subgroup)
                               : subgroup != machine.subgroupSize))
    return parallel.emitError("the target has no subgroups of ") << subgroup;
  if (subgroup != 0 && threads % subgroup != 0)
    return parallel.emitError("the schedule's ")
           << threads << " lanes are not whole subgroups";
  return success();
}

static LogicalResult checkNames(KernelOp kernel, const Schedule &schedule) {
  auto hasArgument = [&](StringRef name, bool array) {
    return llvm::any_of(kernel.getBody()->getArguments(), [&](Value argument) {
      return getName(argument) == name &&
             isa<ArrayType>(argument.getType()) == array;
    });
  };
  for (const auto &name : llvm::concat<const std::string>(
           schedule.staged, schedule.aligned, schedule.ahead))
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
  if (isa<LoopOp>(op) || isTeam(op))
    for (Value index : getAxes(op)) {
      AxisSchedule axis = schedule.get(getName(index));
      most = std::min(most * axis.unroll * axis.tile, kMaxCopies + 1);
    }
  return std::min(most, kMaxCopies + 1);
}

static LogicalResult checkMatrices(ParallelOp parallel, const Recipe &recipe) {
  const Schedule &schedule = recipe.schedule;
  auto refuse = [&] {
    return parallel.emitError("the schedule says 'matrix', but ");
  };
  std::optional<Contraction> found = Contraction::find(parallel);
  if (!found)
    return refuse() << "the kernel has no contraction";
  if (!recipe.machine.isGpu)
    return refuse() << "the target is no GPU; vulkan1.2 has a reference of the "
                       "unit, which lavapipe runs on a CPU";
  if (schedule.prefetch || schedule.hold)
    return refuse() << "that takes neither 'prefetch' nor 'hold'";
  for (const AxisSchedule &axis : schedule.axes) {
    auto isNamed = [&](Value index) { return getName(index) == axis.name; };
    AxisSchedule allowed{axis.name};
    if (isNamed(found->loop.getIndex()))
      allowed.chunk = axis.chunk;
    for (const Contraction::Side &side : found->sides)
      if (llvm::any_of(side.axes, isNamed)) {
        allowed.lanes = axis.lanes;
        allowed.tile = axis.tile;
      }
    if (axis != allowed)
      return reject(parallel, axis.name)
             << "does not suit 'matrix', which takes lanes and a tile on the "
                "axes of one operand alone, and a chunk on the sum";
  }
  MatrixBlock block(*found, schedule);
  if (std::string fault = block.findFault(); !fault.empty())
    return refuse() << fault;
  if (found->band && block.isPacked[1 - found->band->side])
    return refuse() << "only the taps of a band can be staged";
  if (!found->mostTerms && (block.isPacked[0] || block.isPacked[1]))
    return refuse() << "staging needs sums of an evident greatest length";
  // A subgroup's threads each read one of the verdicts on an operand.
  if (block.countSubgroups() > unit::kThreads)
    return refuse() << "a block has at most " << unit::kThreads << " subgroups";
  return checkTeams(parallel, recipe, /*teamSize=*/1,
                    unit::kThreads * block.countSubgroups());
}

LogicalResult checkSchedule(ParallelOp parallel, const Recipe &recipe) {
  const Schedule &schedule = recipe.schedule;
  const Machine &machine = recipe.machine;
  if (parallel.getLevel())
    return parallel.emitOpError("is already tiled");
  if (failed(checkNames(parallel->getParentOfType<KernelOp>(), schedule)))
    return failure();
  if (schedule.matrix)
    return checkMatrices(parallel, recipe);

  int64_t teamSize = getTeamSize(parallel, schedule);
  int64_t threads = teamSize, points = 1,
          copies = countUnrolled(parallel, schedule);
  for (Value index : getAxes(parallel)) {
    AxisSchedule axis = schedule.get(getName(index));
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

  llvm::SetVector<StringRef> known;
  for (Operation *op : collect<Operation *>(parallel)) {
    if (!isa<LoopOp, ParallelOp>(op))
      continue;
    for (Value index : getAxes(op))
      known.insert(getName(index));
    auto loop = dyn_cast<LoopOp>(op);
    if ((loop && failed(checkLoop(loop, parallel, schedule))) ||
        failed(checkNesting(op, schedule, teamSize)))
      return failure();
  }

  int64_t widest = machine.isGpu ? kMaxGpuVector : kMaxCpuVector;
  for (const AxisSchedule &axis : schedule.axes) {
    if (!known.contains(axis.name))
      return reject(parallel, axis.name)
             << "has no axis; the kernel has " << llvm::join(known, ", ")
             << ", and short constant loops are unrolled";
    if (axis.vector > widest || !llvm::isPowerOf2_64(axis.vector))
      return reject(parallel, axis.name)
             << "needs a vector that is a power of two up to " << widest;
  }
  return checkTeams(parallel, recipe, teamSize, threads);
}

} // namespace dspk::compiler
