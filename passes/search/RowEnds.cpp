// The other models price whole blocks, even where a row fills little of one, so
// the cost of its end would drown if it were added to theirs. Instead, one row
// in long vectors is compared with the same in vectors of the usual width.

#include "passes/search/RowEnds.h"

#include "passes/search/Costs.h"
#include "passes/transforms/NarrowEdges.h"

namespace dspk::compiler {

/// Cycles that a partial vector waits for its buffer, and that an access takes
/// lane by lane instead. More of the first keeps longer rows in usual vectors;
/// more of the second, fewer.
static constexpr int64_t kBufferCycles = 40, kLaneByLaneCycles = 10;
/// What its guard adds to each access of an edge tile. More keeps longer rows
/// in usual vectors, where only their tiles divide the row.
static constexpr int64_t kGuardCycles = 3;
/// Enough to rank a variant behind those with usual vectors, whatever their
/// blocks. More distorts the samples that the tuner takes.
static constexpr int64_t kHandicap = 8;

static bool isLong(const Structure::Axis &axis, const Schedule &schedule,
                   const Machine &machine) {
  return axis.narrowBytes != 0 &&
         isLongVector(schedule.get(axis.name).vector, machine);
}

bool hasLongVectors(const Structure &structure, const Schedule &schedule,
                    const Machine &machine) {
  return llvm::any_of(structure.axes, [&](const Structure::Axis &axis) {
    return isLong(axis, schedule, machine);
  });
}

namespace {
/// What one vector along an axis does.
struct Traffic {
  IndexExpr accesses;
  /// The runs of straight code that these are in. Each waits for buffers once.
  IndexExpr runs;
};
} // namespace

static Traffic countTraffic(const Structure &structure,
                            const Schedule &schedule, size_t axis) {
  Traffic traffic;
  llvm::SmallDenseSet<int> seen;
  for (const Structure::Access &access : structure.accesses) {
    if (!access.uses(axis))
      continue;
    IndexExpr trips = 1, runs = 1;
    for (int loop = access.loop;
         loop != Structure::kTop && !std::cmp_equal(loop, axis);
         loop = structure.axes[loop].parent) {
      IndexExpr count = max(structure.axes[loop].extent, 0);
      int64_t unroll = schedule.get(structure.axes[loop].name).unroll;
      trips = trips * count;
      runs = runs * (floorDiv(count, unroll) + mod(count, unroll));
    }
    traffic.accesses += trips;
    if (!access.isStore && seen.insert(access.loop).second)
      traffic.runs += runs;
  }
  return traffic;
}

/// The cycles by which a row along `index` is slower than in usual vectors.
static IndexExpr getLoss(const Structure &structure, const Schedule &schedule,
                         const Machine &machine, size_t index) {
  const Structure::Axis &axis = structure.axes[index];
  AxisSchedule own = schedule.get(axis.name);
  int64_t usual = getWordLanes(machine);
  IndexExpr extent = max(axis.extent, 0);
  auto hasEnd = [&](int64_t lanes) {
    return axis.overhangs ? 1 : min(mod(extent, lanes), 1);
  };
  auto [accesses, runs] = countTraffic(structure, schedule, index);

  IndexExpr spared = floorDiv(extent, own.vector) * (own.vector / usual - 1);
  IndexExpr loss =
      floorDiv(spared * accesses, static_cast<int64_t>(cpu::kLoadsPerCycle)) *
      -1;
  // A reduction has no edge tiles.
  if (!axis.isFold)
    loss += (hasEnd(own.tile * own.vector) - hasEnd(own.tile * usual)) *
            accesses * (own.tile * kGuardCycles);
  if (!buffersRowEnds(machine))
    return loss;
  // The rows of a tile around the axis wait together.
  int64_t rows = 1;
  for (const Structure::Axis &outer : structure.axes)
    if (outer.isParallel && !axis.isParallel)
      rows *= schedule.get(outer.name).tile;
  return loss + hasEnd(own.vector) * ceilDiv(runs * kBufferCycles, rows) -
         hasEnd(usual) * accesses * kLaneByLaneCycles;
}

IndexExpr getRowEndHandicap(const Structure &structure,
                            const Schedule &schedule, const Machine &machine) {
  IndexExpr loss = 0;
  for (auto [i, axis] : llvm::enumerate(structure.axes))
    if (isLong(axis, schedule, machine))
      loss = max(loss, getLoss(structure, schedule, machine, i));
  return min(loss, 1) * (kHandicap - 1) + 1;
}

} // namespace dspk::compiler
