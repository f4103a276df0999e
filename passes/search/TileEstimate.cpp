// The model counts what one lane's tile issues in each loop, after equal loads
// have merged, and what one block moves through memory.

#include "passes/search/TileEstimate.h"

#include "passes/search/Costs.h"
#include "passes/transforms/NarrowEdges.h"
#include "passes/transforms/Panel.h"
#include "passes/transforms/Windows.h"

#include <numeric>

namespace dspk::compiler {

/// What a step of a peeled rest costs, in rounds of the unrolled loop.
static constexpr double kRestRounds = 4;

namespace {
using Access = Structure::Access;

/// What one lane does.
struct Counts {
  double arithmetic = 0, accesses = 0;
  /// Load slots of a CPU, or passes of a GPU's load unit.
  double slots = 0;
  /// Cycles that its chain of dependent steps takes.
  double chain = 0;
};

class Model {
public:
  Model(const Structure &structure, const Schedule &schedule,
        const Machine &machine, ArrayRef<double> extents);
  Estimate run();

private:
  bool isStaged(const Access &access) const {
    return llvm::is_contained(schedule.staged, access.array);
  }
  double getTrips(int loop) const;
  double getChunks(int loop) const;
  double countDistinct(const Access &access, double steps, bool rolled) const;
  bool isSquare(const Access &access) const;
  double getCpuSlots(const Access &access) const;
  bool isShifted(const Access &access) const;
  double countPieces(const Access &access) const;
  double getGpuWork(const Access &access) const;
  double getGpuPasses(const Access &access) const;
  double countRegisters(int loop) const;
  Counts countLoop(int loop) const;
  double getSpan(const Access &access, size_t dimension, bool perChunk) const;
  void addMemory(const Access &access);
  Estimate finishCpu(const Counts &lane);
  Estimate finishGpu(const Counts &lane, double registers);

  const Structure &structure;
  const Schedule &schedule;
  const Machine &machine;
  ArrayRef<double> extents;
  std::vector<AxisSchedule> axes;
  /// The parallel axes with several lanes, fastest first.
  SmallVector<size_t, 4> laneOrder;
  std::optional<size_t> vectorAxis, outermostTile;
  double lanes = 1, points = 1, width = 1;
  double largestPanel = 0, prefetched = 0;
  double memoryCycles = 0, stagedBytes = 0, copies = 0, copyPhases = 0;
};
} // namespace

bool isIrregular(const Structure::Access &access) {
  return llvm::any_of(access.steps, [](const auto &index) {
    return llvm::is_contained(index, Structure::kFar);
  });
}

Model::Model(const Structure &structure, const Schedule &schedule,
             const Machine &machine, ArrayRef<double> extents)
    : structure(structure), schedule(schedule), machine(machine),
      extents(extents) {
  for (const Structure::Axis &axis : structure.axes)
    axes.push_back(schedule.get(axis.name));
  for (const AxisSchedule &listed : llvm::reverse(schedule.axes))
    for (auto [i, axis] : llvm::enumerate(axes)) {
      if (axis.name != listed.name)
        continue;
      if (axis.lanes > 1)
        laneOrder.push_back(i);
      if (axis.tile > 1)
        outermostTile = i;
      if (axis.vector > 1) {
        vectorAxis = i;
        width = static_cast<double>(axis.vector);
      }
      lanes *= static_cast<double>(axis.lanes);
      points *= static_cast<double>(axis.tile);
    }
}

/// The iterations of `loop` for one tile, with those of the loops around it.
double Model::getTrips(int loop) const {
  if (loop == Structure::kTop)
    return 1;
  return std::ceil(extents[loop] / static_cast<double>(axes[loop].vector)) *
         getTrips(structure.axes[loop].parent);
}

double Model::getChunks(int loop) const {
  if (loop == Structure::kTop)
    return 1;
  double chunk = static_cast<double>(axes[loop].chunk);
  return (chunk > 0 ? std::ceil(extents[loop] / chunk) : 1) *
         getChunks(structure.axes[loop].parent);
}

/// The different elements that a tile touches in `steps` steps of its loop.
double Model::countDistinct(const Access &access, double steps,
                            bool rolled) const {
  double count = 1;
  for (const std::vector<int64_t> &index : access.steps) {
    int64_t loopStep = 0;
    if (access.loop != Structure::kTop)
      loopStep = std::abs(index[access.loop]) * axes[access.loop].phases *
                 axes[access.loop].vector;
    double along = loopStep != 0 ? steps : 1;
    for (size_t i = 0; i < structure.parallelAxes; ++i) {
      const AxisSchedule &axis = axes[i];
      int64_t tileStep =
          std::abs(index[i]) * axis.vector * (axis.spread ? axis.lanes : 1);
      auto tile = static_cast<double>(axis.tile);
      if (tileStep != 0 && tileStep == loopStep &&
          (!structure.isSized || tileStep < Structure::kFar))
        along += rolled ? 0 : tile - 1;
      else if (tileStep != 0)
        along *= tile;
    }
    count *= along;
  }
  return count;
}

/// Whether the copies of a gather cover whole squares of its array.
bool Model::isSquare(const Access &access) const {
  return llvm::any_of(llvm::seq(axes.size()), [&](size_t i) {
    return std::abs(access.getUnitStep(i)) == 1 && !axes[i].roll &&
           (axes[i].tile * axes[i].unroll) % static_cast<int64_t>(width) == 0;
  });
}

double Model::getCpuSlots(const Access &access) const {
  double parts = access.type.getParts();
  if (access.accumulatesFloats() && vectorAxis &&
      access.getUnitStep(*vectorAxis) != 1)
    return cpu::kAccumulateSlots * width * parts;
  if (isStaged(access) || !vectorAxis || !access.uses(*vectorAxis))
    return vectorAxis && access.loop != Structure::kTop &&
                   axes[access.loop].phases == 1 &&
                   access.slides(*vectorAxis, access.loop)
               ? 1.5
               : 1;
  // Whole vectors, and a shuffle.
  if (int64_t step = access.getUnitStep(*vectorAxis);
      step == -1 ||
      alternatesCheaply(machine, access.type, step, !access.isStore))
    return (1.5 * static_cast<double>(std::abs(step)) + 1) * parts;
  if (structure.isSized && llvm::is_contained(access.driftsWith, *vectorAxis) &&
      permutesVectors(machine, access.type, static_cast<int64_t>(width)))
    return cpu::kWindowSlots;
  if (access.getUnitStep(*vectorAxis) != 1)
    return (isSquare(access) ? cpu::kTransposeSlots
                             : cpu::kGatherSlots * width) *
           parts;
  if (access.loop != Structure::kTop &&
      access.getUnitStep(access.loop) == Structure::kFar)
    return cpu::kStridedRowSlots * parts;
  // Unaligned, half of all vectors cross a cache line.
  return 1.5 * parts;
}

/// Whether an axis other than the vector's moves `access` along its rows too,
/// so that it is seldom aligned.
bool Model::isShifted(const Access &access) const {
  return structure.isSized &&
         llvm::count_if(access.steps[access.type.getUnitAxis()],
                        [](int64_t step) { return step != 0; }) > 1;
}

double Model::getGpuPasses(const Access &access) const {
  double bytes = isStaged(access) ? static_cast<double>(structure.scalarBytes)
                                  : access.type.getElementBytes();
  auto left = static_cast<double>(machine.subgroupSize);
  double passes = 1;
  for (size_t i : laneOrder) {
    const AxisSchedule &axis = axes[i];
    double threads = std::min(left, static_cast<double>(axis.lanes));
    left /= threads;
    if (!access.uses(i))
      continue;
    int64_t apart = axis.vector * (axis.spread ? 1 : axis.tile);
    if (isStaged(access)) {
      auto conflicts =
          static_cast<double>(std::gcd(apart, machine.subgroupSize));
      passes *= i == laneOrder.front()
                    ? std::ceil(conflicts * threads * bytes / gpu::kLineBytes)
                    : std::min(threads, 2.0);
    } else {
      int64_t step =
          structure.isSized && llvm::is_contained(access.driftsWith, i)
              ? 1
              : std::abs(access.getUnitStep(i));
      double stride = static_cast<double>(step * apart) * bytes;
      passes *= std::min(threads, threads * stride / gpu::kLineBytes + 0.5);
    }
  }
  return std::max(passes, 1.0) * countPieces(access);
}

/// The instructions of an access, with its address and guard.
double Model::getGpuWork(const Access &access) const {
  if (isStaged(access))
    return 1;
  if (!structure.isSized)
    return gpu::kGlobalAccessWork;
  // Copies at constant distances along a row share an address.
  double sharing = 1, address = gpu::kGlobalAccessWork - 1;
  for (size_t i = 0; i < structure.parallelAxes; ++i)
    if (std::abs(access.getUnitStep(i)) < Structure::kFar && access.uses(i))
      sharing *= static_cast<double>(axes[i].tile);
  if (isIrregular(access))
    address += gpu::kIrregularAccessWork;
  return countPieces(access) * (1 + address / sharing);
}

/// The instructions into which a GPU splits an access.
double Model::countPieces(const Access &access) const {
  bool wide =
      isStaged(access) ||
      (vectorAxis && llvm::is_contained(schedule.aligned, access.array) &&
       access.getUnitStep(*vectorAxis) == 1 && !isShifted(access));
  return vectorAxis && access.uses(*vectorAxis) && !wide ? width : 1;
}

/// The values that are live at once in `loop`, each a vector of the schedule.
double Model::countRegisters(int loop) const {
  double live = static_cast<double>(structure.scratch) * points;
  for (int outer = loop; outer != Structure::kTop;
       outer = structure.axes[outer].parent)
    live += static_cast<double>(structure.axes[outer].carried) * points;
  bool rolled = loop != Structure::kTop && axes[loop].roll;
  double steps =
      loop == Structure::kTop ? 1 : static_cast<double>(axes[loop].unroll);
  bool slides = loop != Structure::kTop && outermostTile &&
                llvm::any_of(structure.accesses, [&](const Access &a) {
                  return a.loop == loop && a.slides(*outermostTile, loop);
                });
  for (const Access &access : structure.accesses) {
    if (access.loop != loop || access.isStore)
      continue;
    if (structure.isSized && access.trails)
      live += rolled || machine.isGpu ? countDistinct(access, 1, false) : 0;
    else if (machine.isGpu && !isStaged(access)) // Its loads are batched.
      live += countDistinct(access, steps, false) * access.type.getParts() /
              (rolled ? 1.5 : 1);
    else if (rolled || (outermostTile && !access.uses(*outermostTile)))
      live += countDistinct(access, slides && !rolled ? steps : 1, false);
    else
      live += slides ? steps : 1;
  }
  return live;
}

Counts Model::countLoop(int loop) const {
  bool isTop = loop == Structure::kTop;
  bool rolled = !isTop && axes[loop].roll;
  double steps =
      isTop ? 1
            : std::min(static_cast<double>(axes[loop].unroll), extents[loop]);
  double starts = isTop ? 0
                        : getChunks(loop) *
                              static_cast<double>(axes[loop].phases) *
                              getTrips(structure.axes[loop].parent);
  // What is left over after the unrolled iterations takes about two more.
  bool peels = !isTop && axes[loop].peel;
  double rounds = getTrips(loop) / steps + (steps > 1 && !peels ? starts : 0);
  // A peeled rest is half a chunk on average, and reads memory step by step.
  if (peels)
    rounds += static_cast<double>(axes[loop].chunk) / 2 * kRestRounds;
  Counts counts;
  counts.arithmetic =
      static_cast<double>(isTop ? structure.work : structure.axes[loop].work) *
      points * getTrips(loop);
  double wait = gpu::kSharedLatency;
  for (const Access &access : structure.accesses) {
    if (access.loop != loop)
      continue;
    double distinct =
        countDistinct(access, steps, rolled) * getTrips(loop) / steps;
    // Unrolled iterations share such a load, and a window keeps it.
    if (structure.isSized && access.trails)
      distinct = rolled ? 0 : distinct / steps;
    if (rolled)
      distinct += countDistinct(access, 1, false) * starts;
    else if (steps > 1 && !peels)
      distinct += countDistinct(access, 1, false) * starts / 2;
    bool global = !isStaged(access);
    counts.arithmetic +=
        global ? distinct * static_cast<double>(access.work) : 0;
    counts.accesses += distinct * (machine.isGpu ? getGpuWork(access) : 1);
    counts.slots +=
        distinct * (machine.isGpu ? getGpuPasses(access) : getCpuSlots(access));
    if (!global || access.isStore)
      continue;
    bool streams = structure.isSized && !isIrregular(access) &&
                   llvm::all_of(llvm::seq(structure.parallelAxes),
                                [&](size_t i) { return access.uses(i); }) &&
                   !isTop && access.getUnitStep(loop) == Structure::kFar;
    wait =
        std::max(wait, streams ? gpu::kBusyMemoryLatency : gpu::kMemoryLatency);
  }
  if (!isTop) {
    counts.accesses += rounds * (kLoopWork + (rolled ? points / 2 : 0));
    // Between chunks, a CPU keeps carried values in memory.
    if (!machine.isGpu && axes[loop].chunk != 0) {
      double kept = static_cast<double>(
                        std::max<int64_t>(structure.axes[loop].carried, 1)) *
                    points;
      double bytes =
          kept * lanes * width * static_cast<double>(structure.scalarBytes);
      counts.slots += (bytes > cpu::kNearBytes ? cpu::kFarSlots : 1) * 3 *
                      kept * (getChunks(loop) + 1);
    }
  }
  counts.chain = machine.isGpu ? rounds * wait
                 : !isTop && structure.axes[loop].carried > 0
                     ? getTrips(loop) * cpu::kLatency *
                           static_cast<double>(structure.axes[loop].depth)
                     : 0;
  return counts;
}

/// The elements that a block, or one chunk of it, spans along an array's axis.
double Model::getSpan(const Access &access, size_t dimension,
                      bool perChunk) const {
  double span = 1, apart = 1;
  for (auto [i, step] : llvm::enumerate(access.steps[dimension])) {
    const AxisSchedule &axis = axes[i];
    double count = i < structure.parallelAxes
                       ? static_cast<double>(axis.getBlockSize())
                       : extents[i];
    if (int64_t bound = std::max(axis.chunk, axis.limit);
        perChunk && bound != 0)
      count = static_cast<double>(bound);
    // An axis that picks the row does not also multiply the rows' lengths.
    auto countsIt = [&, i = i](size_t other) {
      int64_t there = std::abs(access.steps[other][i]);
      return there != 0 && (there < Structure::kFar || other < dimension);
    };
    // Places along a row that data choose are taken to overlap in part.
    if (structure.isSized && std::abs(step) == Structure::kFar &&
        !access.isStore && std::cmp_equal(dimension, access.type.getUnitAxis()))
      count = std::sqrt(count);
    if (std::abs(step) == Structure::kFar)
      apart *=
          llvm::any_of(llvm::seq(access.steps.size()), countsIt) ? 1 : count;
    else
      span += static_cast<double>(std::abs(step)) * (count - 1);
  }
  return span * apart;
}

void Model::addMemory(const Access &access) {
  double elements = 1, perChunk = 1, run = 1;
  for (size_t dimension = 0; dimension < access.steps.size(); ++dimension) {
    elements *= getSpan(access, dimension, false);
    perChunk *= getSpan(access, dimension, true);
    if (std::cmp_equal(dimension, access.type.getUnitAxis()))
      run = getSpan(access, dimension, false);
  }
  bool walksRows = access.loop != Structure::kTop &&
                   access.getUnitStep(access.loop) == Structure::kFar;
  bool overlaps = false, shared = false;
  for (size_t i = 0; i < structure.parallelAxes; ++i) {
    overlaps |= access.loop != Structure::kTop && access.slides(i, access.loop);
    // Places that data choose along a row are taken to be wanted again.
    shared |= !access.uses(i) ||
              (structure.isSized && access.type.getUnitAxis() >= 0 &&
               access.steps[access.type.getUnitAxis()][i] == Structure::kFar);
    // Unless the block takes the rows together, each tile walks down alone.
    if (machine.isGpu || !walksRows || isStaged(access) ||
        access.getUnitStep(i) != 1)
      continue;
    auto tiles = static_cast<double>(axes[i].lanes);
    if (axes[access.loop].chunk == 0)
      run /= tiles;
    // Even a few rows at once disturb the prefetcher.
    else if (structure.isSized && axes[access.loop].chunk > 1)
      run /= std::sqrt(tiles);
    // Whole rows follow each other in memory.
    if (structure.isSized && structure.axes[i].extent.getConstant() &&
        run >= extents[i])
      run = INFINITY;
  }
  double bytes = access.type.getElementBytes();
  if (machine.isGpu)
    memoryCycles += elements * bytes * (1 + gpu::kSectorBytes / (run * bytes)) /
                    (shared ? gpu::kCachedBytesPerCycle : gpu::kBytesPerCycle);
  else
    memoryCycles += elements * bytes *
                    (1 + cpu::kRunStartBytes / (run * bytes)) /
                    cpu::kBytesPerCycle / (shared && !overlaps ? 4 : 1);
  if (!isStaged(access))
    return;
  bool transposes = vectorAxis && access.uses(*vectorAxis) &&
                    access.getUnitStep(*vectorAxis) != 1;
  // A CPU transposes whole squares, however short the array's rows are.
  if (int unitAxis = access.type.getUnitAxis();
      transposes && !machine.isGpu && unitAxis >= 0) {
    double padding = std::max(width / getSpan(access, unitAxis, true), 1.0);
    elements *= padding;
    perChunk *= padding;
  }
  stagedBytes += perChunk * static_cast<double>(structure.scalarBytes) *
                 (access.work ? 1 : access.type.getParts());
  if (schedule.prefetch && !access.isStore)
    prefetched += perChunk;
  largestPanel = std::max(largestPanel, perChunk);
  double moved = machine.isGpu || getChunks(access.loop) > 1
                     ? perChunk * getChunks(access.loop)
                     : elements;
  copies +=
      moved * static_cast<double>(access.work + 2) *
      (transposes && !machine.isGpu
           ? (access.getUnitStep(*vectorAxis) == Structure::kFar ? 2 : width)
           : 1);
  copyPhases = std::max(copyPhases, getChunks(access.loop));
}

Estimate Model::finishCpu(const Counts &lane) {
  double arithmetic = lane.arithmetic / cpu::kArithmeticPerCycle,
         loads = lane.slots / cpu::kLoadsPerCycle;
  double setUp =
      cpu::kSetUpWork +
      cpu::kAddressWork * static_cast<double>(structure.accesses.size());
  double issue =
      (setUp + lane.arithmetic + lane.accesses) / cpu::kIssuePerCycle;
  double compute = lanes * overlap({std::max(arithmetic, lane.chain),
                                    std::max(loads, issue)});
  double cycles = cpu::kBlockCycles + compute + memoryCycles +
                  copies * static_cast<double>(structure.scalarBytes) /
                      static_cast<double>(machine.vectorBytes);
  return {cycles, cycles,
          stagedBytes <= static_cast<double>(machine.fastMemoryBytes)};
}

Estimate Model::finishGpu(const Counts &lane, double registers) {
  double doubles = static_cast<double>(structure.scalarBytes) / 4;
  double copied = copies / lanes;
  double work = gpu::kSetUpWork + lane.arithmetic * width * doubles +
                lane.accesses + copied * gpu::kGlobalAccessWork / 2;
  double warps = std::ceil(lanes / static_cast<double>(machine.subgroupSize));
  double latency =
      2 * work + lane.chain +
      (schedule.prefetch
           ? gpu::kMemoryLatency + copyPhases * gpu::kBarrierCycles
           : copyPhases * (gpu::kMemoryLatency + 2 * gpu::kBarrierCycles));
  // A chunk's work hides the fetch of the next only as far as it lasts.
  if (structure.isSized && schedule.prefetch)
    latency = overlap({latency, copyPhases * gpu::kBusyMemoryLatency});
  double resident = std::floor(std::min(
      {gpu::kRegisterFile / (registers * lanes), gpu::kMaxBlocks,
       gpu::kSharedBytes / (stagedBytes + 1), gpu::kMaxResident / lanes}));
  double cycles = overlap(
      {warps * work / gpu::kIssuePerCycle, warps * (lane.slots + copied),
       memoryCycles, latency / std::max(resident, 1.0), gpu::kBlockCycles});
  // Padding makes panels a little larger than their boxes.
  return {cycles, latency,
          resident >= 1 && largestPanel <= lanes * kMaxCopiesPerThread &&
              stagedBytes * 1.05 <=
                  static_cast<double>(machine.fastMemoryBytes)};
}

Estimate Model::run() {
  Counts lane;
  double registers = 0;
  for (int loop = Structure::kTop; loop < std::ssize(axes); ++loop) {
    if (loop != Structure::kTop && structure.axes[loop].isParallel)
      continue;
    Counts counts = countLoop(loop);
    lane.arithmetic += counts.arithmetic;
    lane.accesses += counts.accesses;
    lane.slots += counts.slots;
    lane.chain += counts.chain;
    if (loop != Structure::kTop || machine.isGpu)
      registers = std::max(registers, countRegisters(loop));
  }
  for (auto [i, access] : llvm::enumerate(structure.accesses))
    if (!structure.repeatsEarlier(i))
      addMemory(access);
  stagedBytes += prefetched * static_cast<double>(structure.scalarBytes);
  if (machine.isGpu)
    registers = (registers * width + prefetched / lanes) *
                    static_cast<double>(structure.scalarBytes) / 4 +
                gpu::kSpareRegisters;
  auto available = static_cast<double>(machine.registers);
  Estimate estimate = machine.isGpu
                          ? finishGpu(lane, std::min(registers, available))
                          : finishCpu(lane);
  if (structure.isSized) {
    double copied = points;
    for (const AxisSchedule &axis : axes)
      copied *= static_cast<double>(axis.unroll);
    double bulk =
        1 + kBulkiness * std::log2(copied * (machine.isGpu ? width : 1));
    estimate.blockCycles *= bulk;
    estimate.latencyCycles *= bulk;
  }
  // A body too large for the registers even untiled must still get a schedule.
  estimate.fits &= registers <= available || points == 1;
  return estimate;
}

Estimate estimateTiles(const Structure &structure, const Schedule &schedule,
                       const Machine &machine, ArrayRef<double> extents) {
  return Model(structure, schedule, machine, extents).run();
}

} // namespace dspk::compiler
