// The space is too large to list, so it is sampled with a fixed seed, and the
// best samples are improved one choice at a time.

#include "passes/search/Propose.h"

#include "passes/search/Estimate.h"
#include "passes/search/RowEnds.h"
#include "passes/search/TeamEstimate.h"
#include "passes/search/TeamSpace.h"
#include "passes/search/TileSpace.h"

#include <random>

namespace dspk::compiler {

/// Schedules sampled, and how many of them are improved, for a build and for a
/// search. More finds the model's optimum more often, at about 5 µs each.
static constexpr size_t kSamples = 1500, kStarts = 6;
static constexpr size_t kSearchSamples = 20000, kSearchStarts = 60;
/// Neighbouring choices that change together at the end: those of two axes.
static constexpr size_t kChoicesTogether = 4;
/// Draws allowed for each sample, since most have conflicting choices.
static constexpr size_t kDrawsPerSample = 40;
/// A shape gets a schedule of its own if that beats the others by this factor.
static constexpr double kWorthAVariant = 1.2;
/// The same where the sizes are known, and so the gain is surer.
static constexpr double kWorthASecond = 1.12;
/// The usual proposals that stand in if none is found for the sizes. More take
/// more launches, and compile for longer.
static constexpr size_t kFallbacks = 3;
/// What staging must then gain on a GPU, whose cache the model underrates.
static constexpr double kWorthStaging = 1.15;
/// A problem is imagined once with each parallel axis this short, so that its
/// schedule wastes little on either side.
static constexpr double kMediumAxis = 100;
/// The imagined problems: their points, a short parallel axis, and loop counts.
static constexpr double kLargeProblem = 1 << 24, kSmallProblem = 1 << 19,
                        kNarrowAxis = 2;
static constexpr double kTypicalCount = 60, kLongCount = 600, kShortCount = 12;

/// Extents that are roughly known are imagined at each of these multiples, so
/// that no schedule wins merely by dividing them.
static constexpr double kRoughness[] = {0.7, 1, 1.4};

/// The counts of teams and dealt reductions in imagined problems. The long ones
/// are few, so that a GPU gives each many lanes.
static constexpr double kLongTeam = 8192, kShortTeam = 200, kFewTeams = 512;
/// Several teams of this count share a GPU's subgroup.
static constexpr double kTinyTeam = 64;

/// The lanes of a team in the general variant. It may have no subgroups to
/// count on, and then every lane reads what all the others exchange.
static constexpr int64_t kGeneralTeam = 64;

Schedule getGeneralSchedule(const Structure &structure,
                            const Machine &machine) {
  Schedule schedule;
  schedule.guarded = true;
  schedule.wide = machine.isGpu;
  if (structure.hasTeams) {
    if (!machine.isGpu)
      return schedule;
    Schedule together = schedule;
    together.subgroup = machine.subgroupsDiffer ? 0 : machine.subgroupSize;
    if (TeamSpace::addLanes(structure, kGeneralTeam, together))
      return together;
  }
  // Square enough to use whole cache lines in either layout.
  size_t count = structure.parallelAxes;
  if (count >= 2)
    schedule.edit(structure.axes[count - 2].name).lanes = 16;
  if (count >= 1)
    schedule.edit(structure.axes[count - 1].name).lanes = count == 1 ? 256 : 16;
  return schedule;
}

namespace {
/// Some launches, which one schedule is to serve.
struct Problem {
  /// The extents of each.
  std::vector<std::vector<double>> launches;
  /// Whether the arrays' rows are aligned for wide accesses.
  bool alignedRows = false;
};

class Search {
public:
  using Ranked = std::vector<std::pair<double, Schedule>>;

  Search(const Structure &structure, const Machine &machine, size_t samples);
  /// Every schedule seen that can take `problem`, cheapest first.
  Ranked rank(const Problem &problem, size_t starts,
              function_ref<bool(const Schedule &)> allowed);

private:
  /// The schedules that tile the kernel's own axes, or those that deal out its
  /// teams and reductions. A kernel may have both kinds.
  struct Part {
    std::unique_ptr<ScheduleSpace> space;
    std::vector<ScheduleSpace::Point> sampled;
  };
  void addPart(std::unique_ptr<ScheduleSpace> space, size_t samples);
  void rankPart(const Part &part, const Problem &problem, size_t starts,
                function_ref<bool(const Schedule &)> allowed, Ranked &ranked);

  const Structure &structure;
  const Machine &machine;
  std::vector<Part> parts;
};
} // namespace

Search::Search(const Structure &structure, const Machine &machine,
               size_t samples)
    : structure(structure), machine(machine) {
  if (TeamSpace::suits(structure))
    addPart(std::make_unique<TeamSpace>(structure, machine), samples);
  if (!structure.hasTeams)
    addPart(std::make_unique<TileSpace>(structure, machine), samples);
}

void Search::addPart(std::unique_ptr<ScheduleSpace> added, size_t samples) {
  auto &[space, sampled] = parts.emplace_back(Part{std::move(added)});
  std::mt19937 random; // NOLINT: builds must be reproducible.
  for (size_t draws = samples * kDrawsPerSample;
       draws > 0 && sampled.size() < samples; --draws) {
    ScheduleSpace::Point point;
    // Long lists lean to their first value, as most large products do not fit.
    for (const std::vector<int64_t> &values : space->getChoices()) {
      size_t draw = random() % values.size();
      point.push_back(
          values[(values.size() > 10 || structure.hasTeams) && random() % 3 == 0
                     ? 0
                     : draw]);
    }
    if (space->get(point))
      sampled.push_back(std::move(point));
  }
}

static double getCycles(const Structure &structure, const Schedule &schedule,
                        const Machine &machine, const Problem &problem) {
  double cycles = 0;
  for (const std::vector<double> &extents : problem.launches)
    cycles += estimateLaunch(structure, schedule, machine, extents);
  return cycles;
}

Search::Ranked Search::rank(const Problem &problem, size_t starts,
                            function_ref<bool(const Schedule &)> allowed) {
  Ranked ranked;
  for (const Part &part : parts)
    rankPart(part, problem, starts, allowed, ranked);
  llvm::stable_sort(ranked, llvm::less_first());
  return ranked;
}

void Search::rankPart(const Part &part, const Problem &problem, size_t starts,
                      function_ref<bool(const Schedule &)> allowed,
                      Ranked &ranked) {
  const ScheduleSpace *space = part.space.get();
  std::map<ScheduleSpace::Point, double> costs;
  auto getCost = [&](const ScheduleSpace::Point &point) {
    auto [entry, isNew] = costs.try_emplace(point, INFINITY);
    if (isNew)
      if (std::optional<Schedule> schedule = space->get(point);
          schedule && allowed(*schedule))
        entry->second = getCycles(structure, *schedule, machine, problem);
    return entry->second;
  };
  std::vector<std::pair<double, ScheduleSpace::Point>> best;
  for (const ScheduleSpace::Point &point : part.sampled)
    best.emplace_back(getCost(point), point);
  llvm::sort(best);
  best.resize(std::min(best.size(), starts));
  // Tries every combination of the choices from `first` to `last`.
  auto improve = [&](auto &self, auto &entry, ScheduleSpace::Point point,
                     size_t first, size_t last) -> void {
    if (first == last) {
      if (double cost = getCost(point); cost < entry.first)
        entry = {cost, point};
      return;
    }
    for (int64_t value : space->getChoices()[first]) {
      point[first] = value;
      self(self, entry, point, first + 1, last);
    }
  };
  auto descend = [&](auto &entry, size_t together) {
    size_t count = space->getChoices().size();
    double before = 0;
    do {
      before = entry.first;
      for (size_t first = 0; first + together <= count; ++first)
        improve(improve, entry, entry.second, first, first + together);
    } while (entry.first < before);
  };
  for (auto &entry : best)
    descend(entry, 1);
  // Some choices pay only together, as a vector does with its square's tile.
  if (!best.empty() && structure.hasTeams)
    descend(*llvm::min_element(best), kChoicesTogether);

  for (const auto &[point, cost] : costs)
    if (std::isfinite(cost))
      ranked.emplace_back(cost, space->get(point).value_or(Schedule()));
}

/// Whether the variant of `schedule` takes every launch in its layout.
static bool isUnconditional(const Schedule &schedule) {
  return schedule.aligned.empty() &&
         llvm::all_of(schedule.axes,
                      [](const AxisSchedule &axis) { return axis.limit == 0; });
}

/// Extents for `points` points, with loops of `count` and one axis of `length`.
static std::vector<double> imagine(const Structure &structure, double points,
                                   double count, size_t narrow, double length) {
  // Nested loops share the count between them.
  if (llvm::any_of(structure.axes, [](const Structure::Axis &axis) {
        return axis.parent != Structure::kTop;
      }))
    count = std::ceil(std::sqrt(count));
  double open = 0;
  std::vector<double> extents;
  for (auto [i, axis] : llvm::enumerate(structure.axes)) {
    std::optional<int64_t> fixed = axis.extent.getConstant();
    extents.push_back(fixed ? std::max(static_cast<double>(*fixed), 1.0)
                      : !axis.isParallel                          ? count
                      : i == narrow && structure.parallelAxes > 1 ? length
                                                                  : 0);
    if (axis.isParallel && extents.back() > 0)
      points /= extents.back();
    open += extents.back() == 0;
  }
  for (double &extent : extents)
    if (extent == 0)
      extent = std::ceil(std::pow(std::max(points, 1.0), 1 / open));
  return extents;
}

/// Whether a parallel axis only counts rows, as the channels of a channel-major
/// signal do. People often have just one.
static bool countsRows(const Structure &structure, size_t axis) {
  return !structure.axes[axis].extent.getConstant() &&
         llvm::all_of(structure.accesses, [&](const Structure::Access &access) {
           // A tile along it would share what an inner loop loads.
           if (!access.uses(axis))
             return access.loop == Structure::kTop ||
                    llvm::none_of(llvm::seq(structure.parallelAxes),
                                  [&](size_t i) { return access.uses(i); });
           return std::abs(access.getUnitStep(axis)) == Structure::kFar &&
                  (access.loop == Structure::kTop ||
                   !access.slides(axis, access.loop));
         });
}

/// `structure` with one iteration of each such axis, but for the last `spared`.
static Structure withOneRow(const Structure &structure, size_t spared) {
  Structure single = structure;
  for (size_t axis = structure.parallelAxes; axis-- > 0;)
    if (countsRows(structure, axis) && (spared == 0 || spared-- == 0))
      single.axes[axis].extent = 1;
  return single;
}

/// Launches whose teams and reductions count `count`. In each, one
/// parallel axis has all the iterations.
static Problem imagineTeams(const Structure &structure, double teams,
                            double count) {
  Problem problem;
  problem.launches.resize(std::max<size_t>(structure.parallelAxes, 1));
  for (auto [longest, extents] : llvm::enumerate(problem.launches))
    for (auto [i, axis] : llvm::enumerate(structure.axes)) {
      double extent = axis.isParallel          ? (i == longest ? teams : 1)
                      : structure.canSpread(i) ? count
                                               : kShortCount;
      if (std::optional<int64_t> fixed = axis.extent.getConstant())
        extent = std::max(static_cast<double>(*fixed), 1.0);
      extents.push_back(axis.most != 0
                            ? std::min(extent, static_cast<double>(axis.most))
                            : extent);
    }
  return problem;
}

/// The problems that a kernel's variants are to serve, the commonest first.
static std::vector<Problem> imagineProblems(const Structure &structure,
                                            const Machine &machine) {
  if (TeamSpace::suits(structure)) {
    std::vector problems = {
        imagineTeams(structure, kFewTeams, kLongTeam),
        imagineTeams(structure, kLargeProblem / kShortTeam, kShortTeam)};
    // Tiny teams are bound by the number of their loads, so wide ones pay.
    if (machine.isGpu)
      problems.push_back(
          {imagineTeams(structure, kLargeProblem / kTinyTeam, kTinyTeam)
               .launches,
           /*alignedRows=*/true});
    return problems;
  }

  auto anyShape = [&](double points, double count) {
    Problem problem;
    for (size_t axis = 0; axis < std::max<size_t>(structure.parallelAxes, 1);
         ++axis)
      problem.launches.push_back(
          imagine(structure, points, count, axis, kMediumAxis));
    size_t rows =
        llvm::count_if(llvm::seq(structure.parallelAxes),
                       [&](size_t i) { return countsRows(structure, i); });
    // Where no axis is dense, the last is still the long one.
    if (size_t spared = rows == structure.parallelAxes; rows > spared)
      problem.launches.push_back(imagine(withOneRow(structure, spared), points,
                                         count, structure.axes.size(), 0));
    return problem;
  };
  std::vector<Problem> problems = {anyShape(kLargeProblem, kLongCount),
                                   anyShape(kLargeProblem, kTypicalCount)};
  // An axis along which a loop slides is a signal's time, and never narrow.
  for (size_t axis = structure.parallelAxes; axis-- > 0;)
    if (llvm::none_of(structure.accesses, [&](const Structure::Access &access) {
          return access.loop != Structure::kTop &&
                 access.slides(axis, access.loop);
        }))
      problems.push_back({{imagine(withOneRow(structure, 1), kLargeProblem,
                                   kTypicalCount, axis, kNarrowAxis)}});
  problems.push_back(anyShape(kSmallProblem, kLongCount));
  problems.push_back(anyShape(kLargeProblem, kShortCount));

  return problems;
}

/// Shortens the blocks of `schedule` along narrow axes to about the longest of
/// its `rivals`. The runtime prices whole blocks, and would else prefer a rival
/// for short rows merely because they leave less of its blocks empty.
static void matchBlocks(const Structure &structure, Schedule &schedule,
                        ArrayRef<Schedule> rivals) {
  for (const Structure::Axis &axis : structure.axes) {
    if (!axis.isParallel || axis.narrowBytes == 0 ||
        schedule.get(axis.name).vector == 1)
      continue;
    auto longest = static_cast<int64_t>(kMediumAxis);
    for (const Schedule &rival : rivals)
      longest = std::max(longest, rival.get(axis.name).getBlockSize());
    AxisSchedule &own = schedule.edit(axis.name);
    own.lanes = std::clamp<int64_t>(
        llvm::PowerOf2Ceil(longest) / (own.tile * own.vector), 1, own.lanes);
  }
}

/// Whether data end a loop around a team, as in a search. The model can then
/// only guess how often each team runs.
static bool teamsRunAsDataDecide(const Structure &structure) {
  return llvm::any_of(structure.axes, [&](const Structure::Axis &axis) {
    if (axis.team == Structure::kTop)
      return false;
    for (int at = axis.parent; at != Structure::kTop;
         at = structure.axes[at].parent)
      if (structure.axes[at].exits)
        return true;
    return false;
  });
}

/// Unless the kernel bounds its scratch, some launches cannot hold it.
static void addUnheld(const Structure &structure,
                      std::vector<Schedule> &proposed) {
  if (!proposed.empty() && proposed.front().hold && !structure.boundsHeld) {
    proposed.push_back(proposed.front());
    proposed.back().hold = false;
  }
}

std::vector<Schedule> proposeSchedules(const Structure &structure,
                                       const Machine &machine,
                                       ArrayRef<Schedule> known, size_t most) {
  std::vector<Schedule> proposed;
  if (llvm::any_of(known, isUnconditional) && teamsRunAsDataDecide(structure))
    return proposed;
  auto serve = [&](Search &search, const Problem &problem, double gain,
                   function_ref<bool(const Schedule &)> allowed) {
    double covered = INFINITY;
    for (const Schedule &schedule :
         llvm::concat<const Schedule>(known, proposed))
      if (allowed(schedule))
        covered =
            std::min(covered, getCycles(structure, schedule, machine, problem));
    Search::Ranked ranked = search.rank(problem, kStarts, allowed);
    if (!ranked.empty() && ranked.front().first * gain < covered)
      proposed.push_back(ranked.front().second);
  };

  std::vector<Problem> problems = imagineProblems(structure, machine);
  auto serveAll = [&](const Structure &space) {
    Search search(space, machine, kSamples);
    for (const Problem &problem : problems)
      if (proposed.size() < most)
        serve(search, problem, kWorthAVariant, [&](const Schedule &schedule) {
          return &problem == problems.data()
                     ? isUnconditional(schedule)
                     : problem.alignedRows || schedule.aligned.empty();
        });
  };

  // Narrow numbers gain only where rows are aligned on a GPU, or long enough on
  // a CPU. So their variants come on top of those with the usual vectors.
  Structure usual = structure;
  bool hasNarrowRows = false;
  for (Structure::Axis &axis : usual.axes)
    hasNarrowRows |= std::exchange(axis.narrowBytes, 0) != 0;
  serveAll(usual);
  // A reduction that is worth dealing out may also be too short for that.
  if (most > 0 && !structure.hasTeams && TeamSpace::suits(structure)) {
    Search search(usual, machine, kSamples);
    serve(search,
          imagineTeams(structure, kLargeProblem / kShortCount, kShortCount),
          kWorthAVariant, isUnconditional);
  }
  addUnheld(structure, proposed);
  if (!hasNarrowRows || most == 0)
    return proposed;
  if (machine.isGpu) {
    Search narrow(structure, machine, kSamples);
    serve(narrow, problems.front(), /*gain=*/1,
          [](const Schedule &schedule) { return !schedule.aligned.empty(); });
    return proposed;
  }
  std::vector<Schedule> others = std::exchange(proposed, {});
  serveAll(structure);
  std::vector<Schedule> all;
  for (Schedule &schedule : proposed) {
    if (!others.empty())
      matchBlocks(structure, schedule, others);
    if (hasLongVectors(structure, schedule, machine) &&
        !llvm::is_contained(all, schedule))
      all.push_back(schedule);
  }
  bool leads = !all.empty() && isUnconditional(all.front());
  all.insert(leads ? all.end() : all.begin(), others.begin(), others.end());
  return all;
}

/// Whether `schedule` takes every size, and has none of the faults that the
/// model does not see.
static bool isSound(const Structure &structure, Schedule schedule,
                    const Machine &machine, ArrayRef<double> extents) {
  bool isAligned = !std::exchange(schedule.aligned, {}).empty();
  if (!isUnconditional(schedule) || (schedule.guarded && !structure.hasTeams))
    return false;
  // Unless it makes accesses wide, a GPU's vector only adds masks.
  if (machine.isGpu)
    return isAligned ||
           llvm::all_of(schedule.axes, [](const AxisSchedule &axis) {
             return axis.vector == 1;
           });
  // A CPU skips the lanes beyond an axis, but fills panels for them all the
  // same.
  return llvm::all_of(llvm::seq(structure.parallelAxes), [&](size_t i) {
    AxisSchedule axis = schedule.get(structure.axes[i].name);
    return axis.lanes == 1 ||
           static_cast<double>(axis.getBlockSize()) < 2 * extents[i];
  });
}

std::vector<Schedule> proposeForExtents(const Structure &structure,
                                        const Machine &machine,
                                        ArrayRef<Schedule> known,
                                        ArrayRef<double> extents) {
  if (llvm::any_of(known, isUnconditional))
    return {};
  Problem problem;
  for (double factor : kRoughness) {
    std::vector<double> &launch = problem.launches.emplace_back(extents);
    for (auto [axis, extent] : llvm::zip(structure.axes, launch))
      if (!axis.extent.getConstant())
        extent = std::ceil(extent * factor);
  }
  std::vector<Schedule> proposed;
  auto serve = [&](const Machine &device, bool alignedRows) {
    Search search(structure, device, kSamples);
    Search::Ranked ranked;
    // No single choice leads from a staged schedule to one that is not.
    for (bool stages : {false, true})
      for (auto &[cycles, schedule] :
           search.rank(problem, kStarts, [&](const Schedule &each) {
             return each.aligned.empty() != alignedRows &&
                    each.staged.empty() != stages &&
                    isSound(structure, each, machine, problem.launches.back());
           }))
        ranked.emplace_back(cycles *
                                (stages && machine.isGpu ? kWorthStaging : 1),
                            std::move(schedule));
    llvm::stable_sort(ranked, llvm::less_first());
    if (!ranked.empty() &&
        (proposed.empty() ||
         ranked.front().first * kWorthASecond <
             getCycles(structure, proposed.front(), device, problem)))
      proposed.push_back(ranked.front().second);
  };
  serve(machine, /*alignedRows=*/false);
  // With many axes, no sample may pass so many tests.
  if (proposed.empty())
    return proposeSchedules(structure, machine, known, kFallbacks);
  // Blocks enough for many cores may be too small for one.
  Machine other = machine;
  other.units = machine.isGpu ? machine.units : 1;
  serve(other, /*alignedRows=*/machine.isGpu);
  if (machine.subgroupsDiffer && proposed.front().subgroup != 0) {
    proposed.push_back(proposed.front());
    proposed.back().subgroup = 0;
  }
  addUnheld(structure, proposed);
  return proposed;
}

/// The ways in which two schedules can be alike, from the closest to the
/// loosest.
enum class Likeness : uint8_t { Body, Tiles, Style };

/// A schedule counts as this much dearer for each better one that it is like.
/// More spreads a search wider, and leaves fewer trials near the best guess.
static constexpr std::pair<Likeness, double> kRepeatPenalties[] = {
    {Likeness::Body, 0.25}, {Likeness::Tiles, 0.06}, {Likeness::Style, 0.04}};

/// Where devices differ in their subgroups, one schedule in this many needs
/// none. Fewer leave more trials to a device whose subgroups are as guessed.
static constexpr size_t kAnySubgroupEvery = 3;

/// One schedule in this many comes from anywhere in the better half of those
/// seen. More often finds more of what the model misses, and less of its near
/// misses.
static constexpr size_t kGuessEvery = 4;

/// The same text for schedules that are alike.
static std::string describe(Schedule schedule, Likeness likeness,
                            bool keepsLanes) {
  schedule.guarded = false;
  schedule.aligned.clear();
  schedule.prefetch &= likeness == Likeness::Body;
  if (likeness == Likeness::Tiles)
    schedule.staged.clear();
  for (AxisSchedule &axis : schedule.axes) {
    axis.lanes = keepsLanes && likeness != Likeness::Style ? axis.lanes : 1;
    axis.chunk = axis.limit = 0;
    axis.spread = false;
    axis.peel &= likeness == Likeness::Body;
    if (likeness != Likeness::Body)
      axis.unroll = 1;
    if (likeness == Likeness::Style)
      axis.tile = 1;
  }
  return schedule.str();
}

std::vector<Schedule> searchSchedules(const Structure &structure,
                                      const Machine &machine,
                                      ArrayRef<double> extents,
                                      bool alignedRows, size_t count) {
  Search::Ranked ranked =
      Search(structure, machine, kSearchSamples)
          .rank({{extents.vec()}}, kSearchStarts,
                [&](const Schedule &schedule) {
                  return alignedRows || schedule.aligned.empty();
                });
  for (auto [likeness, penalty] : kRepeatPenalties) {
    llvm::StringMap<int> seen;
    for (auto &[cost, schedule] : ranked)
      cost *= 1 + penalty * seen[describe(schedule, likeness,
                                          dealsOut(structure, schedule))]++;
    llvm::stable_sort(ranked, llvm::less_first());
  }
  // Some trials go to schedules that the model thinks little of, as it may be
  // wrong.
  size_t guesses = count / kGuessEvery;
  for (size_t i = 1; i <= guesses && ranked.size() > 2 * count; ++i)
    std::swap(ranked[i * kGuessEvery - 1],
              ranked[count + (ranked.size() / 2 - count) * i / guesses]);
  std::vector<Schedule> found;
  for (auto &[cost, schedule] : ranked) {
    if (machine.subgroupsDiffer && found.size() % kAnySubgroupEvery == 1)
      schedule.subgroup = 0;
    if (found.size() < count && !llvm::is_contained(found, schedule))
      found.push_back(schedule);
  }
  return found;
}

} // namespace dspk::compiler
