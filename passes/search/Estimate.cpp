// From the cost of one block to that of a launch, and to the formulas with
// which the runtime compares variants.

#include "passes/search/Estimate.h"

#include "passes/search/Costs.h"
#include "passes/search/MatrixSpace.h"
#include "passes/search/RowEnds.h"
#include "passes/search/TeamEstimate.h"
#include "passes/search/TileEstimate.h"

namespace dspk::compiler {

/// The loop counts between which the formulas for the runtime are fitted.
static constexpr double kShortCount = 16, kLongCount = 1024, kManyRounds = 32;
static constexpr int64_t kTypicalCount = 64;
/// What its guards make of the time of an edge tile.
static constexpr double kGuarding = 1.5;
/// With fewer threads than this, a multiprocessor waits for memory in
/// proportion.
static constexpr int64_t kBusyThreads = 768;
/// More of these make a CPU's blocks smaller, which suits small launches on
/// many cores, and starts more of them.
static constexpr double kLastBlocks = 4;
/// The formulas are in integers, so they count fractions in these units.
static constexpr int64_t kWhole = 4096, kSlopeSteps = 16;

Estimate estimateBlock(const Structure &structure, const Schedule &schedule,
                       const Machine &machine, ArrayRef<double> extents) {
  if (dealsOut(structure, schedule))
    return estimateTeams(structure, schedule, machine, extents);
  return estimateTiles(structure, schedule, machine, extents);
}

/// How many times as long a CPU takes over a tile that passes the end of an
/// axis. It runs such a tile's points one by one, each with its guards.
static double getEdgeCost(const Structure &structure, const Schedule &schedule,
                          const Machine &machine, ArrayRef<double> extents,
                          double interior) {
  if (machine.isGpu || schedule.guarded || dealsOut(structure, schedule))
    return 1;
  Schedule edge = schedule;
  for (AxisSchedule &axis : edge.axes) {
    axis.lanes *= std::exchange(axis.tile, 1);
    axis.unroll = 1;
    axis.roll = false;
  }
  return kGuarding *
         std::max(estimateBlock(structure, edge, machine, extents).blockCycles /
                      interior,
                  1.0);
}

/// What an average block costs, in 1 / kWhole of a full one inside its arrays.
/// A CPU skips the lanes that lie beyond the end of an axis.
static IndexExpr getBlockShare(const Structure &structure,
                               const Schedule &schedule, const Machine &machine,
                               function_ref<IndexExpr(size_t)> getExtent,
                               double edgeCost) {
  if (machine.isGpu)
    return kWhole;
  IndexExpr filled = kWhole, interior = kWhole;
  for (size_t i = 0; i < structure.parallelAxes; ++i) {
    AxisSchedule axis = schedule.get(structure.axes[i].name);
    int64_t points = axis.tile * axis.vector;
    IndexExpr extent = max(getExtent(i), 1), tiles = ceilDiv(extent, points);
    if (axis.lanes > 1)
      filled = ceilDiv(filled * tiles, ceilDiv(tiles, axis.lanes) * axis.lanes);
    if (points > 1)
      interior = floorDiv(interior * floorDiv(extent, points), tiles);
  }
  auto extra = static_cast<int64_t>((edgeCost - 1) * kWhole);
  return ceilDiv(filled *
                     (floorDiv((kWhole - interior) * extra, kWhole) + kWhole),
                 kWhole);
}

double estimateLaunch(const Structure &structure, const Schedule &schedule,
                      const Machine &machine, ArrayRef<double> extents) {
  double blocks = 1;
  for (auto [axis, extent] : llvm::zip(structure.axes, extents)) {
    AxisSchedule plan = schedule.get(axis.name);
    if (axis.isParallel)
      blocks *= std::ceil(extent / static_cast<double>(plan.getBlockSize()));
    else if (plan.limit != 0 && extent > static_cast<double>(plan.limit))
      return INFINITY;
  }
  Estimate block = estimateBlock(structure, schedule, machine, extents);
  if (!block.fits)
    return INFINITY;
  IndexExpr share = getBlockShare(
      structure, schedule, machine,
      [&](size_t i) { return IndexExpr(static_cast<int64_t>(extents[i])); },
      getEdgeCost(structure, schedule, machine, extents, block.blockCycles));
  double start = machine.isGpu ? 0 : cpu::kBlockCycles;
  double average = start + (block.blockCycles - start) *
                               static_cast<double>(share.getOffset()) / kWhole;
  // Cores take blocks as they come free, and the last one keeps them waiting.
  double waves = blocks / static_cast<double>(machine.units);
  if (structure.isSized)
    return machine.isGpu
               ? std::hypot(std::ceil(waves) * average, block.latencyCycles)
               : (waves + 1 - 1 / static_cast<double>(machine.units)) * average;
  return std::max((machine.isGpu ? std::ceil(waves) : waves + kLastBlocks) *
                      average,
                  machine.isGpu ? block.latencyCycles : 0);
}

static int64_t toInteger(double cycles) {
  // A deep nest of loops would pass 64 bits.
  return static_cast<int64_t>(std::ceil(std::clamp(cycles, -0x1p40, 0x1p40)));
}

/// The cost of teams is that of one round of each axis, and of each further
/// round for every round of the axes around it.
static CycleFormulas fitRounds(const Structure &structure,
                               const Schedule &schedule, const Machine &machine,
                               double scale) {
  std::vector<double> extents;
  for (const Structure::Axis &axis : structure.axes)
    extents.push_back(static_cast<double>(axis.extent.getConstant().value_or(
        schedule.get(axis.name).getBlockSize())));
  Estimate base = estimateBlock(structure, schedule, machine, extents);
  CycleFormulas formulas = {toInteger(base.blockCycles * scale),
                            toInteger(base.latencyCycles * scale)};
  std::vector<IndexExpr> entries(structure.axes.size(), 1);
  for (auto [i, axis] : llvm::enumerate(structure.axes)) {
    if (axis.isParallel)
      continue;
    IndexExpr around =
        axis.parent == Structure::kTop ? 1 : entries[axis.parent];
    entries[i] = around;
    if (axis.extent.getConstant())
      continue;
    IndexExpr rounds =
        ceilDiv(max(axis.extent, 1), schedule.get(axis.name).getBlockSize());
    entries[i] = around * rounds;
    double one = std::exchange(extents[i], extents[i] * (kManyRounds + 1));
    Estimate longer = estimateBlock(structure, schedule, machine, extents);
    extents[i] = one;
    auto grow = [&](double gain) {
      return floorDiv(around * (rounds - 1) *
                          toInteger(gain * scale / kManyRounds * kSlopeSteps),
                      kSlopeSteps);
    };
    formulas.first += grow(longer.blockCycles - base.blockCycles);
    formulas.second += grow(longer.latencyCycles - base.latencyCycles);
  }
  return formulas;
}

/// The cost of tiles is taken as linear in each loop's count.
static CycleFormulas fitCounts(const Structure &structure,
                               const Schedule &schedule, const Machine &machine,
                               double scale) {
  std::vector<double> extents;
  for (const Structure::Axis &axis : structure.axes)
    extents.push_back(axis.extent.getConstant()
                          ? static_cast<double>(axis.extent.getOffset())
                          : kShortCount);
  Estimate base = estimateBlock(structure, schedule, machine, extents);
  auto round = [&](double cycles) { return toInteger(cycles * scale); };
  IndexExpr cycles = round(base.blockCycles),
            latency = round(base.latencyCycles);
  for (auto [axis, extent] : llvm::zip(structure.axes, extents)) {
    if (axis.isParallel || axis.extent.getConstant())
      continue;
    int64_t limit = schedule.get(axis.name).limit;
    extent = limit != 0 ? std::max(static_cast<double>(limit), 2 * kShortCount)
                        : kLongCount;
    Estimate longer = estimateBlock(structure, schedule, machine, extents);
    double gap = std::exchange(extent, kShortCount) - kShortCount;
    IndexExpr beyond = max(axis.extent, static_cast<int64_t>(kShortCount) / 2) -
                       static_cast<int64_t>(kShortCount);
    auto grow = [&](double gain) {
      return floorDiv(beyond * round(gain / gap * kSlopeSteps), kSlopeSteps);
    };
    cycles += grow(longer.blockCycles - base.blockCycles);
    latency += grow(longer.latencyCycles - base.latencyCycles);
  }
  return {cycles, latency};
}

CycleFormulas getCycleFormulas(const Structure &structure,
                               const Schedule &schedule, const Machine &machine,
                               double scale) {
  if (schedule.matrix) {
    auto [cycles, latency] = getMatrixCycles(
        structure, schedule, machine,
        llvm::map_to_vector(structure.axes,
                            std::mem_fn(&Structure::Axis::extent)));
    int64_t factor = toInteger(scale * kSlopeSteps);
    return {floorDiv(cycles * factor, kSlopeSteps),
            floorDiv(latency * factor, kSlopeSteps)};
  }
  auto [cycles, latency] =
      (dealsOut(structure, schedule) ? fitRounds : fitCounts)(
          structure, schedule, machine, scale);
  cycles = max(cycles, 1) * getRowEndHandicap(structure, schedule, machine);
  if (machine.isGpu)
    return {cycles, max(latency, 1)};

  std::vector<double> extents;
  for (const Structure::Axis &axis : structure.axes)
    extents.push_back(
        static_cast<double>(axis.extent.getConstant().value_or(kTypicalCount)));
  double edgeCost = getEdgeCost(
      structure, schedule, machine, extents,
      estimateBlock(structure, schedule, machine, extents).blockCycles);
  IndexExpr share = getBlockShare(
      structure, schedule, machine,
      [&](size_t i) { return structure.axes[i].extent; }, edgeCost);
  int64_t start = toInteger(cpu::kBlockCycles * scale);
  return {floorDiv(max(cycles - start, 1) * share, kWhole) + start, 1};
}

IndexExpr withOccupancy(const IndexExpr &cycles, const IndexExpr &heldBytes,
                        int64_t threads) {
  IndexExpr blocks = max(
      floorDiv(static_cast<int64_t>(gpu::kSharedBytes), max(heldBytes, 1)), 1);
  return floorDiv(cycles * kBusyThreads, min(blocks * threads, kBusyThreads));
}

} // namespace dspk::compiler
