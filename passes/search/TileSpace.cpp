#include "passes/search/TileSpace.h"

#include "passes/search/TileEstimate.h"

namespace dspk::compiler {

/// The threads of a GPU block. Fewer leave schedulers idle; more make blocks
/// coarse and barriers slow.
static constexpr int64_t kMinThreads = 64, kMaxThreads = 256;
/// The points of a CPU block. Fewer make starting it show; more leave cores
/// without one, and overflow the cache.
static constexpr int64_t kMinPoints = 64, kMaxPoints = 1 << 17;
/// A tile's points times the unrolling. More only lengthens compilation.
static constexpr int64_t kMaxCpuCopies = 256, kMaxGpuCopies = 1024;
/// The same for a search on a CPU, each of whose gathers is many instructions.
static constexpr int64_t kMaxChasingCopies = 16;
/// The same times the arithmetic of the loop's body.
static constexpr int64_t kMaxCopiedWork = 1024;

/// The same without unrolling, in a sized kernel. A long body has independent
/// work enough, and the model does not count its temporaries.
static constexpr int64_t kMaxTiledWork = 256;
/// What an access at an irregular place counts as there.
static constexpr int64_t kIrregularWork = 6;

/// The ops of a kernel without loops up to which it may have tiles. A longer
/// one has independent work enough.
static constexpr int64_t kMaxTiledBody = 24;
/// A sized kernel's tile may have so many in all, since its copies may share
/// the addresses of an unrolled loop. More only lengthens compilation.
static constexpr int64_t kMaxSizedBody = 2048;

/// Stands for the sliding tile's size as an unroll factor, with which a rolling
/// window needs no moves.
static constexpr int64_t kByTile = 0;

TileSpace::TileSpace(const Structure &structure, const Machine &machine)
    : ScheduleSpace(structure, machine) {
  using List = std::vector<int64_t>;
  bool gpu = machine.isGpu,
       loops = structure.axes.size() > structure.parallelAxes;
  int64_t work = structure.work;
  for (const Structure::Access &access : structure.accesses)
    work += access.work + 1;
  List plainTiles = {1};
  for (int64_t tile : List{2, 4, gpu ? 8 : getUsualWidth()})
    if (work <= kMaxTiledBody ||
        (structure.isSized && tile * work <= kMaxSizedBody))
      plainTiles.push_back(tile);
  List candidates;
  for (auto [i, axis] : llvm::enumerate(structure.axes)) {
    bool innermost = llvm::none_of(structure.axes, [i = i](const auto &other) {
      return std::cmp_equal(other.parent, i);
    });
    if (axis.isParallel || (!gpu && axis.isFold && axis.commutes && innermost))
      candidates.push_back(static_cast<int64_t>(i));
  }
  fastest = addChoice(candidates.empty() ? List{-1} : candidates);
  int64_t widest = getUsualWidth();
  List widths = gpu ? (widest > 2 ? List{1, 2, 4} : List{1, 2}) : List{widest};
  // A short axis fills only a shorter vector.
  if (!gpu && structure.isSized)
    for (int64_t shorter = widest / 2; shorter > 1; shorter /= 2)
      widths.push_back(shorter);
  // Floats are scattered lane by lane, so a vector pays only for long terms.
  auto scatters = [&](const Structure::Access &access) {
    return access.accumulatesFloats() &&
           llvm::none_of(llvm::seq(structure.parallelAxes),
                         [&](size_t i) { return access.getUnitStep(i) == 1; });
  };
  if (!gpu && llvm::any_of(structure.accesses, scatters))
    widths.insert(widths.begin(), 1);
  width = addChoice(withNarrowWidths(widths));
  unroll = addChoice(!loops                     ? List{1}
                     : gpu && structure.isSized ? List{1, 2, 4, 8, 16, 32, 64}
                     : gpu ? List{1, 4, 8, 16, 32}
                           : List{1, 2, 3, 4, widest, kByTile});
  roll = addChoice(loops ? List{0, 1} : List{0});
  phases = addChoice(loops ? List{1, 0} : List{0});
  // A chunk, or if negative a limit.
  bound = addChoice(!loops ? List{0}
                    : !gpu && structure.isSized
                        ? List{0, 1, 4, 16, 64, 256, 512, -64, -512}
                    : gpu ? List{0, 8, 16, 32, 64, 128, -16, -32, -64, -128}
                          : List{0, 4, 16, 64, 256, 512, -64, -512});
  guarded = addChoice(gpu ? List{0, 1} : List{0});
  aligned = addChoice(gpu ? List{0, 1} : List{0});
  peel = addChoice(loops ? List{0, 1} : List{0});
  prefetch = addChoice(gpu && loops ? List{0, 1} : List{0});
  for (size_t i = 0; i < structure.parallelAxes; ++i) {
    // Odd tiles keep the threads of a GPU in different banks.
    tiles.push_back(addChoice(
        structure.axes[i].steersLoop ? List{1}
        : !loops                     ? plainTiles
        : gpu ? List{1, 2, 3, 4, 6, 7, 8, 9, 11, 15, 16, 24, 31, 32}
              : List{1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 16, 20, 24}));
    lanes.push_back(
        addChoice(gpu ? List{1, 2, 4, 8, 16, 32, 64, 128, 256}
                      : List{1, 2, 4, 7, 8, 13, 16, 25, 32, 49, 64, 128, 256}));
  }
  for (const Structure::Access &access : structure.accesses) {
    bool useful = access.canStage && !access.steps.empty() &&
                  (gpu || (!access.isStore && access.loop != Structure::kTop));
    staged.push_back(addChoice(useful ? List{0, 1} : List{0}));
  }
}

std::optional<size_t> TileSpace::findSliding(size_t loop) const {
  for (const Structure::Access &access : structure.accesses)
    for (size_t i = 0; i < structure.parallelAxes; ++i)
      if (std::cmp_equal(access.loop, loop) && !access.isStore &&
          access.slides(i, loop))
        return i;
  return std::nullopt;
}

bool TileSpace::addParallelAxes(const Point &point, Schedule &schedule) const {
  SmallVector<size_t> order =
      llvm::to_vector(llvm::seq<size_t>(structure.parallelAxes));
  std::stable_partition(order.begin(), order.end(), [&](size_t i) {
    return !std::cmp_equal(i, point[fastest]);
  });
  int64_t threads = 1, points = 1, tiled = 0;
  for (size_t i : order) {
    AxisSchedule &axis = schedule.edit(structure.axes[i].name);
    axis.tile = point[tiles[i]];
    axis.lanes = point[lanes[i]];
    if (std::cmp_equal(i, point[fastest])) {
      axis.vector = point[width];
      // A GPU gains from a vector only where it makes accesses wide.
      if (machine.isGpu &&
          (axis.lanes == 1 ||
           (axis.vector > 1 &&
            llvm::none_of(structure.accesses, [&](auto &access) {
              return access.getUnitStep(i) == 1 &&
                     access.steps.size() >= std::min<size_t>(order.size(), 2);
            }))))
        return false;
      bool slides =
          llvm::any_of(llvm::seq(structure.parallelAxes, structure.axes.size()),
                       [&](size_t loop) { return findSliding(loop) == i; });
      axis.spread = machine.isGpu && !slides && axis.tile > 1 && axis.lanes > 1;
    }
    threads *= axis.lanes;
    points *= axis.getBlockSize();
    tiled += axis.tile > 1;
  }
  if (order.empty())
    return true;
  return tiled <= (structure.axes.size() > structure.parallelAxes ? 2 : 1) &&
         (machine.isGpu
              ? (structure.isSized ? machine.subgroupSize : kMinThreads) <=
                        threads &&
                    threads <= kMaxThreads
              : (structure.isSized || kMinPoints <= points * point[width]) &&
                    points <= kMaxPoints);
}

bool TileSpace::addLoops(const Point &point, Schedule &schedule) const {
  int64_t copies = 1;
  for (size_t choice : tiles)
    copies *= point[choice];
  bool rolls = false, phased = false, bounded = false;
  for (size_t i = structure.parallelAxes; i < structure.axes.size(); ++i) {
    const Structure::Axis &loop = structure.axes[i];
    auto allNamesakes = [&](bool Structure::Axis::*property) {
      return llvm::all_of(structure.axes, [&](const Structure::Axis &other) {
        return other.name != loop.name || other.*property;
      });
    };
    bool innermost = llvm::none_of(structure.axes, [&](const auto &other) {
      return std::cmp_equal(other.parent, i);
    });
    AxisSchedule axis = schedule.get(loop.name);
    bool isAlike = llvm::all_of(loop.steeredBy, [&](size_t axis) {
      return schedule.get(structure.axes[axis].name).getBlockSize() == 1;
    });
    if (point[bound] > 0 && isAlike && allNamesakes(&Structure::Axis::canChunk))
      axis.chunk = point[bound];
    else if (point[bound] < 0 && allNamesakes(&Structure::Axis::canLimit) &&
             !loop.extent.getConstant())
      axis.limit = -point[bound];
    axis.peel = axis.chunk == 1 || (point[peel] != 0 && axis.chunk != 0);
    bounded |= axis.chunk != 0 || axis.limit != 0;

    std::optional<size_t> sliding = findSliding(i);
    int64_t window = sliding ? point[tiles[*sliding]] : 1;
    if (innermost) {
      axis.unroll = point[unroll] == kByTile ? window : point[unroll];
      axis.roll = point[roll] != 0 &&
                  (window > 1 || (structure.isSized && loop.rereads));
      rolls |= axis.roll;
    }
    if (std::cmp_equal(i, point[fastest])) {
      if (!allNamesakes(&Structure::Axis::isFold))
        return false;
      axis.vector = point[width];
    } else if (point[phases] != 0 && window > 1 &&
               std::cmp_equal(*sliding, point[fastest]) && loop.commutes &&
               allNamesakes(&Structure::Axis::isFold)) {
      // Then a step of the loop moves a load by one whole vector of the tile.
      axis.phases = point[width];
      phased |= axis.phases > 1;
    }
    int64_t body = loop.work;
    for (const Structure::Access &access : structure.accesses)
      if (structure.isSized && std::cmp_equal(access.loop, i) &&
          isIrregular(access))
        body += kIrregularWork;
    if (copies * axis.unroll * (machine.isGpu ? point[width] : 1) >
            (machine.isGpu ? kMaxGpuCopies : kMaxCpuCopies) ||
        (axis.unroll > 1 &&
         copies * axis.unroll * loop.work > kMaxCopiedWork) ||
        (structure.isSized && copies > 1 && copies * body > kMaxTiledWork) ||
        (!machine.isGpu && loop.chases &&
         copies * axis.unroll > kMaxChasingCopies) ||
        (bounded && axis.unroll * axis.phases > std::abs(point[bound])))
      return false;
    if (axis != AxisSchedule{loop.name})
      schedule.edit(loop.name) = axis;
  }
  return (point[peel] == 0 || point[bound] > 0) &&
         rolls == (point[roll] != 0) && phased == (point[phases] != 0) &&
         bounded == (point[bound] != 0);
}

bool TileSpace::addArrays(const Point &point, Schedule &schedule) const {
  bool stagesLoop = false;
  for (auto [access, choice] : llvm::zip(structure.accesses, staged)) {
    if (point[choice] != 0) {
      for (size_t i = structure.parallelAxes; i < structure.axes.size(); ++i) {
        AxisSchedule loop = schedule.get(structure.axes[i].name);
        if (access.uses(i) && !loop.chunk && !loop.limit &&
            !structure.axes[i].extent.getConstant())
          return false;
      }
      schedule.staged.push_back(access.array);
      stagesLoop |= access.loop != Structure::kTop;
    }
    if (point[aligned] != 0 && point[width] > 1 &&
        access.getUnitStep(point[fastest]) == 1 &&
        !llvm::is_contained(schedule.aligned, access.array))
      schedule.aligned.push_back(access.array);
  }
  if (schedule.aligned.empty() != (point[aligned] == 0))
    return false;
  schedule.prefetch = point[prefetch] != 0;
  if (schedule.prefetch && (!stagesLoop || point[bound] <= 0))
    return false;
  // Without staging, only a CPU's cache gains from chunks, and nothing from a
  // limit.
  return stagesLoop || point[bound] == 0 ||
         (!machine.isGpu && point[bound] > 0);
}

std::optional<Schedule> TileSpace::get(const Point &point) const {
  if (point[width] > getUsualWidth() &&
      (point[fastest] < 0 ||
       point[width] > getNarrowWidth(structure.axes[point[fastest]].name)))
    return std::nullopt;
  Schedule schedule;
  schedule.guarded = point[guarded] != 0;
  schedule.wide = machine.isGpu && structure.needsWideIndices;
  if ((point[fastest] < 0 && point[width] > 1 && machine.isGpu) ||
      !addParallelAxes(point, schedule) || !addLoops(point, schedule) ||
      !addArrays(point, schedule))
    return std::nullopt;
  return schedule;
}

} // namespace dspk::compiler
