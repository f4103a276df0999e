#include "passes/search/TeamSpace.h"

#include <numeric>

namespace dspk::compiler {

using Axis = Structure::Axis;
static constexpr int kTop = Structure::kTop;

/// The operations in a body times its tile. More only spills, and lengthens
/// compilation.
static constexpr int64_t kMaxTiledWork = 320;
/// A tile that transposes squares may have so many times more, as it saves
/// more; and so may that of a sized kernel, which has few variants to compile.
static constexpr int64_t kAllowance = 4;

static bool allNamesakes(const Structure &structure, StringRef name,
                         function_ref<bool(size_t)> property) {
  return llvm::all_of(llvm::seq(structure.axes.size()), [&](size_t i) {
    return structure.axes[i].name != name || property(i);
  });
}

static bool isInside(const Structure &structure, int axis, size_t outer) {
  while (axis != kTop && !std::cmp_equal(axis, outer))
    axis = structure.axes[axis].parent;
  return axis != kTop;
}

/// The operations in the body of `axis`.
static int64_t getWork(const Structure &structure, size_t axis) {
  int64_t work = structure.axes[axis].work;
  for (const auto &access : llvm::concat<const Structure::Access>(
           structure.accesses, structure.scratchAccesses))
    if (std::cmp_equal(access.loop, axis))
      work += access.work + 1;
  return work;
}

/// How many accesses to the kernel's arrays `axis` runs along, less those that
/// it runs across.
static int64_t getContiguity(const Structure &structure, size_t axis) {
  int64_t score = 0;
  for (const Structure::Access &access : structure.accesses)
    if (access.uses(axis))
      score += std::abs(access.getUnitStep(axis)) == 1 ? 1 : -1;
  return score;
}

/// Whether `axis` runs along rows that another axis of its team runs across, so
/// that a tile of the one and a vector of the other would cover squares.
static bool runsAlongRows(const Structure &structure, size_t axis) {
  int team = structure.axes[axis].team;
  return team != kTop &&
         llvm::any_of(structure.accesses, [&](const Structure::Access &access) {
           int64_t step = std::abs(access.getUnitStep(axis));
           return (step == 1 || step == 2) &&
                  llvm::any_of(llvm::seq(structure.axes.size()),
                               [&](size_t other) {
                                 return structure.axes[other].team == team &&
                                        structure.axes[other].most > 1 &&
                                        std::abs(access.getUnitStep(other)) ==
                                            Structure::kFar;
                               });
         });
}

/// Whether each iteration of the last parallel axis works through the next row.
static bool isRowByRow(const Structure &structure,
                       const Structure::Access &access) {
  size_t rank = access.steps.size();
  return rank >= 2 && structure.parallelAxes > 0 && access.loop != kTop &&
         std::cmp_equal(access.type.getUnitAxis(), rank - 1) &&
         access.steps[rank - 2][structure.parallelAxes - 1] == 1;
}

bool TeamSpace::suits(const Structure &structure) {
  // Too few points for the machine may each have a long reduction.
  if (structure.isSized && llvm::any_of(structure.axes, [](const Axis &axis) {
        return axis.isFold;
      }))
    return true;
  return structure.hasTeams ||
         llvm::any_of(structure.accesses, [&](const Structure::Access &access) {
           return access.loop != kTop && structure.canSpread(access.loop) &&
                  std::abs(access.getUnitStep(access.loop)) == 1 &&
                  llvm::all_of(llvm::seq(structure.parallelAxes),
                               [&](size_t i) {
                                 return access.uses(i) &&
                                        std::abs(access.getUnitStep(i)) > 1;
                               });
         });
}

TeamSpace::TeamSpace(const Structure &structure, const Machine &machine)
    : ScheduleSpace(structure, machine) {
  using List = std::vector<int64_t>;
  bool gpu = machine.isGpu;
  // The numbers that it computes with, whatever its indices and counts are.
  int64_t floats = 0, integers = 8;
  for (const Structure::Access &access : structure.accesses) {
    int64_t size = access.type.getElementBytes() / access.type.getParts();
    if (isa<FloatType>(access.type.getElement()))
      floats = std::max(floats, size);
    else if (access.loop != kTop)
      integers = std::min(integers, size);
  }
  int64_t bytes = std::max<int64_t>(floats != 0 ? floats : integers, 4);
  width = machine.vectorBytes / bytes;

  size = addChoice(gpu ? List{1, 4, 8, 16, 32, 64, 128, 256, 512} : List{1});
  // On a CPU, the iterations of a task.
  threads = addChoice(gpu ? List{32, 64, 128, 256} : List{1, 4, 16, 64});
  List parallel(std::max<size_t>(structure.parallelAxes, 1));
  std::iota(parallel.begin(), parallel.end(), 0);
  fastest = addChoice(parallel);
  outerVector = addChoice(gpu || structure.parallelAxes == 0
                              ? List{1}
                              : withNarrowWidths({1, width}));
  unroll = addChoice({1, 4});
  ahead = addChoice(gpu ? List{0} : List{0, 1});
  aligned = addChoice(gpu ? List{0, 1} : List{0});
  across = addChoice(gpu && structure.hasTeams ? List{1, 4, 16} : List{1});
  // Rows that go through their loops together share loads, and hide each
  // other's latency. A GPU has its threads for that.
  if (!gpu && !structure.teamsDiverge &&
      (structure.isSized || structure.scratchAccesses.empty()) &&
      llvm::none_of(structure.axes, std::mem_fn(&Axis::scans)))
    outerTile = addChoice({1, 4, 8});

  for (size_t i = structure.parallelAxes; i < structure.axes.size(); ++i) {
    const std::string &name = structure.axes[i].name;
    auto isDealable = [&](size_t j) {
      return structure.axes[j].team != kTop ||
             (structure.axes[j].isFold && structure.axes[j].commutes);
    };
    if (llvm::any_of(inner,
                     [&](const Inner &known) { return known.name == name; }) ||
        !allNamesakes(structure, name, isDealable))
      continue;
    List tiles = gpu ? List{1, 2, 4, 8} : List{1, 2, 4};
    if (!gpu && width > tiles.back() && runsAlongRows(structure, i))
      tiles.push_back(width);
    size_t tile = addChoice(tiles);
    List widths = withNarrowWidths({1, width});
    // A short axis fills only a shorter vector.
    for (int64_t shorter = width / 2; structure.isSized && shorter > 1;
         shorter /= 2)
      widths.push_back(shorter);
    inner.push_back({name, tile, addChoice(widths)});
  }
}

bool TeamSpace::addLanes(const Structure &structure, int64_t size,
                         Schedule &schedule, int64_t across) {
  const std::vector<Axis> &axes = structure.axes;
  auto canSpread = [&](size_t i) {
    // Of nested reductions, the innermost gets the lanes.
    return structure.canSpread(i) &&
           (axes[i].team != kTop ||
            llvm::none_of(llvm::seq(i + 1, axes.size()), [&](size_t j) {
              return isInside(structure, static_cast<int>(j), i) &&
                     structure.canSpread(j);
            }));
  };
  llvm::StringSet<> settled;
  int64_t largest = 1;
  for (size_t first = structure.parallelAxes; first < axes.size(); ++first) {
    if (!canSpread(first) ||
        (axes[first].team != kTop && !std::cmp_equal(axes[first].team, first)))
      continue;
    SmallVector<size_t> team = {first};
    while (team.back() + 1 < axes.size() &&
           std::cmp_equal(axes[team.back() + 1].team, first))
      team.push_back(team.back() + 1);
    std::reverse(team.begin(), team.end());
    llvm::stable_sort(team, [&](size_t a, size_t b) {
      return getContiguity(structure, a) > getContiguity(structure, b);
    });

    int64_t dealt = 1;
    for (size_t i : team)
      if (settled.contains(axes[i].name))
        dealt *= schedule.get(axes[i].name).lanes;
    SmallVector<AxisSchedule> fresh;
    for (size_t i : team) {
      if (!settled.insert(axes[i].name).second ||
          !allNamesakes(structure, axes[i].name, canSpread))
        continue;
      AxisSchedule &axis = fresh.emplace_back(schedule.get(axes[i].name));
      axis.lanes = std::max<int64_t>(size / dealt, 1);
      if (i != team.back() && axes[i].most == 0 &&
          axes[team.back()].most >= across)
        axis.lanes = std::max<int64_t>(axis.lanes / across, 1);
      if (axes[i].most != 0 && i != team.back())
        axis.lanes = std::min<int64_t>(
            axis.lanes, llvm::PowerOf2Ceil(llvm::divideCeil(
                            axes[i].most, axis.tile * axis.vector)));
      axis.spread = axis.tile > 1 && axis.lanes > 1 &&
                    allNamesakes(structure, axis.name, [&](size_t j) {
                      // A reduction that commutes is spread anyway.
                      return axes[j].team != kTop
                                 ? !axes[j].scans
                                 : structure.isSized && axes[j].commutes;
                    });
      dealt *= axis.lanes;
    }
    // The fastest axis is the last in the schedule.
    for (const AxisSchedule &axis : llvm::reverse(fresh)) {
      llvm::erase_if(schedule.axes, [&](const AxisSchedule &other) {
        return other.name == axis.name;
      });
      schedule.axes.push_back(axis);
    }
    if (dealt > size || (axes[first].scans && dealt != size))
      return false;
    largest = std::max(largest, dealt);
  }
  return largest == size;
}

bool TeamSpace::addParallelAxes(const Point &point, Schedule &schedule) const {
  int64_t teams = point[threads] / point[size];
  if (point[size] > 1 &&
      (teams <= 1 ? point[threads] != 32 : structure.teamsDiverge))
    return false;
  if (structure.parallelAxes == 0)
    return teams <= 1 || point[size] == 1;
  AxisSchedule axis{structure.axes[point[fastest]].name,
                    std::max<int64_t>(teams, 1), getOuterTile(point),
                    point[outerVector]};
  if (axis.getBlockSize() == 1)
    return point[fastest] == 0;
  schedule.axes.push_back(axis);
  return true;
}

bool TeamSpace::addInnerAxes(const Point &point, Schedule &schedule) const {
  for (const Inner &choice : inner)
    if (point[choice.tile] > 1 || point[choice.vector] > 1)
      schedule.axes.push_back(
          {choice.name, 1, point[choice.tile], point[choice.vector]});
  if (point[size] > 1 &&
      !addLanes(structure, point[size], schedule, point[across]))
    return false;

  bool unrolls = false;
  for (size_t i = structure.parallelAxes; i < structure.axes.size(); ++i) {
    const Axis &axis = structure.axes[i];
    AxisSchedule own = schedule.get(axis.name);
    int64_t copies =
        getOuterTile(point) * own.tile * (machine.isGpu ? own.vector : 1);
    int64_t work = getWork(structure, i);
    bool inVector = point[outerVector] > 1;
    for (int outer = axis.parent; outer != kTop;
         outer = structure.axes[outer].parent) {
      AxisSchedule around = schedule.get(structure.axes[outer].name);
      inVector |= around.vector > 1;
      copies *= around.tile * (machine.isGpu ? around.vector : 1);
      if (own.lanes > 1 && around.getBlockSize() > 1 &&
          (axis.team == kTop || axis.team != structure.axes[outer].team))
        return false;
    }
    bool makesSquares = !machine.isGpu && copies == width && width > 4;
    if ((inVector && (own.vector > 1 || (axis.scans && own.tile > 1))) ||
        (copies > 1 &&
         copies * work >
             kMaxTiledWork *
                 (makesSquares || structure.isSized ? kAllowance : 1)))
      return false;
    bool isInnermost = llvm::none_of(structure.axes, [&](const Axis &other) {
      return std::cmp_equal(other.parent, i);
    });
    if (point[unroll] > 1 && isInnermost && axis.team == kTop && !axis.exits &&
        own.getBlockSize() == 1 &&
        copies * point[unroll] * work <= kMaxTiledWork) {
      schedule.edit(axis.name).unroll = point[unroll];
      unrolls = true;
    }
    for (const Structure::Access &access : structure.accesses)
      if (point[aligned] != 0 && own.vector > 1 && access.getUnitStep(i) == 1 &&
          !llvm::is_contained(schedule.aligned, access.array))
        schedule.aligned.push_back(access.array);
  }
  return unrolls == (point[unroll] > 1) &&
         schedule.aligned.empty() == (point[aligned] == 0);
}

std::optional<Schedule> TeamSpace::get(const Point &point) const {
  Schedule schedule;
  schedule.wide = machine.isGpu && structure.needsWideIndices;
  schedule.hold = structure.canHold && point[outerVector] == 1 &&
                  (!machine.isGpu || point[size] > 1);
  if (!addParallelAxes(point, schedule) || !addInnerAxes(point, schedule))
    return std::nullopt;
  for (const AxisSchedule &axis : schedule.axes)
    if (axis.vector > width && axis.vector > getNarrowWidth(axis.name))
      return std::nullopt;
  for (const Structure::Access &access : structure.accesses)
    if (point[ahead] != 0 && isRowByRow(structure, access) &&
        !llvm::is_contained(schedule.ahead, access.array))
      schedule.ahead.push_back(access.array);
  if (schedule.ahead.empty() != (point[ahead] == 0) ||
      (point[ahead] != 0 && point[outerVector] > 1))
    return std::nullopt;
  // The threads of a ragged last round would run both versions of their tiles.
  schedule.guarded =
      structure.isSized && machine.isGpu &&
      llvm::any_of(structure.axes, [&](const Axis &axis) {
        AxisSchedule own = schedule.get(axis.name);
        return axis.team != kTop && own.lanes > 1 &&
               axis.extent.getConstant().value_or(0) % own.getBlockSize() != 0;
      });
  bool exchanges = llvm::any_of(structure.axes, [&](const Axis &axis) {
    return (axis.scans || axis.isFold) && schedule.get(axis.name).lanes > 1;
  });
  if (exchanges &&
      std::max(point[size], point[threads]) >= machine.subgroupSize)
    schedule.subgroup = machine.subgroupSize;
  return schedule;
}

} // namespace dspk::compiler
