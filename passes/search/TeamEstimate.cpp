// The model walks the loops as one thread runs them, and counts what it issues
// and how long its chain of dependent steps is.

#include "passes/search/TeamEstimate.h"

#include "passes/search/Costs.h"

namespace dspk::compiler {

/// Instructions for each step of an exchange between lanes.
static constexpr double kExchangeWork = 4;
/// What a CPU pays for each element of a vector that it accumulates or
/// scatters, in load slots.
static constexpr double kLaneSlots = 4;
/// Accesses to one array from which a CPU is taken to transpose squares.
static constexpr int64_t kSquareAccesses = 8;
/// How much longer a vector of teams takes than its average lane.
static constexpr double kDivergence = 1.5;
/// What each doubling of a CPU's task costs, in cores that get none.
static constexpr double kCoarseness = 0.02;
/// The most that can be fetched ahead and still be in cache when it is wanted.
static constexpr double kMaxRowBytes = 256 << 10;
/// The part of a CPU's registers that carried values can have without spilling.
static constexpr double kCarriedShare = 0.75;
/// What a GPU pays for scratch that a thread has to itself, which soon
/// overflows the cache, in passes of its load unit.
static constexpr double kPrivatePasses = 8;
/// The words that a pass gives each thread, where several want the same.
static constexpr double kBroadcastWords = 2;
/// A guess at the scratch that a launch gives a team.
static constexpr double kHeldBytes = 24 << 10;
/// A guess at a GPU thread's registers: these, and as many for each copy.
static constexpr double kBaseRegisters = 32, kRegistersPerCopy = 2;

bool dealsOut(const Structure &structure, const Schedule &schedule) {
  return structure.hasTeams ||
         llvm::any_of(structure.axes, [&](const Structure::Axis &axis) {
           AxisSchedule own = schedule.get(axis.name);
           return !axis.isParallel && own.lanes * own.tile > 1;
         });
}

namespace {
using Access = Structure::Access;
constexpr int kTop = Structure::kTop;

struct Cost {
  double issue = 0, slots = 0, chain = 0;
};

/// What the loops around a body make of it.
struct Context {
  double copies = 1, width = 1;
  /// The axis of the vector, and that along which neighbouring threads lie.
  std::optional<size_t> vector, neighbours;
};

class TeamModel {
public:
  TeamModel(const Structure &structure, const Schedule &schedule,
            const Machine &machine, ArrayRef<double> extents);
  Estimate run();

private:
  double getCpuSlots(const Access &access, const Context &context) const;
  bool isCommon(const Access &access) const;
  double countPieces(const Access &access, const Context &context) const;
  double getGpuPasses(const Access &access, const Context &context) const;
  Cost countBody(int loop, const Context &context);
  Cost countLoop(size_t loop, Context context);
  double countBytes() const;

  const Structure &structure;
  const Schedule &schedule;
  const Machine &machine;
  ArrayRef<double> extents;
  std::vector<AxisSchedule> axes;
  double teamSize = 1, mostCopies = 1;
  bool keepsScratchInRegisters = false;
};
} // namespace

/// Keeps tiles and unrolling to the loops in which they pay.
static double getBulk(const AxisSchedule &axis) {
  return 1 +
         kBulkiness * std::log2(static_cast<double>(axis.tile * axis.unroll));
}

TeamModel::TeamModel(const Structure &structure, const Schedule &schedule,
                     const Machine &machine, ArrayRef<double> extents)
    : structure(structure), schedule(schedule), machine(machine),
      extents(extents) {
  std::vector<double> members(structure.axes.size(), 1);
  for (auto [i, axis] : llvm::enumerate(structure.axes)) {
    axes.push_back(schedule.get(axis.name));
    if (!axis.isParallel)
      teamSize =
          std::max(teamSize, members[axis.team == kTop ? i : axis.team] *=
                             static_cast<double>(axes.back().lanes));
  }
  auto takesOneRound = [&](const Access &access) {
    return llvm::all_of(llvm::seq(axes.size()), [&](size_t i) {
      std::optional<int64_t> count = structure.axes[i].extent.getConstant();
      return !access.uses(i) || (std::cmp_equal(i, access.loop) &&
                                 access.getUnitStep(i) < Structure::kFar &&
                                 count && *count <= axes[i].getBlockSize());
    });
  };
  keepsScratchInRegisters =
      structure.isSized &&
      llvm::all_of(structure.scratchAccesses, takesOneRound);
}

double TeamModel::getCpuSlots(const Access &access,
                              const Context &context) const {
  double parts = access.type.getParts();
  bool isScratch = access.type.getAccess() == compiler::Access::Scratch;
  if (access.accumulates)
    return kLaneSlots * context.width;
  if (!context.vector || !access.uses(*context.vector))
    return parts;
  if (std::abs(access.getUnitStep(*context.vector)) == 1)
    return 1.5 * parts * (isScratch && schedule.hold ? 1 : parts);
  auto isSibling = [&](const Access &other) {
    return other.loop == access.loop && other.isStore == access.isStore &&
           other.steps == access.steps;
  };
  auto tilesRow = [&](size_t i) {
    int64_t step = std::abs(access.getUnitStep(i));
    return !isScratch && (step == 1 || step == 2) &&
           axes[i].tile % static_cast<int64_t>(context.width) == 0;
  };
  if (*context.vector >= structure.parallelAxes &&
      (llvm::any_of(llvm::seq(axes.size()), tilesRow) ||
       llvm::count_if(llvm::concat<const Access>(structure.accesses,
                                                 structure.scratchAccesses),
                      isSibling) >= kSquareAccesses))
    return cpu::kTransposeSlots * parts;
  return (access.isStore ? kLaneSlots : cpu::kGatherSlots) * context.width *
         parts;
}

/// Whether all teams read the same elements, which the cache then holds.
bool TeamModel::isCommon(const Access &access) const {
  return structure.isSized && access.type.getAccess() == compiler::Access::In &&
         llvm::none_of(llvm::seq(structure.parallelAxes),
                       [&](size_t i) { return access.uses(i); });
}

/// The instructions into which a GPU splits an access.
double TeamModel::countPieces(const Access &access,
                              const Context &context) const {
  bool isScratch = access.type.getAccess() == compiler::Access::Scratch;
  bool varies = context.vector && access.uses(*context.vector);
  bool isWide =
      varies && access.getUnitStep(*context.vector) == 1 &&
      (isScratch || llvm::is_contained(schedule.aligned, access.array));
  return varies && !isWide ? context.width : 1;
}

double TeamModel::getGpuPasses(const Access &access,
                               const Context &context) const {
  bool isScratch = access.type.getAccess() == compiler::Access::Scratch;
  double accesses = countPieces(access, context);
  if (isScratch && teamSize == 1)
    return kPrivatePasses * accesses;
  // A subgroup's teams each want a row of their own, half of them in new lines.
  if (structure.isSized && !isScratch && !isCommon(access) &&
      context.neighbours && !access.uses(*context.neighbours))
    return accesses *
           std::max(static_cast<double>(machine.subgroupSize) / teamSize / 2,
                    1.0);
  if (!context.neighbours || !access.uses(*context.neighbours))
    return accesses;
  const AxisSchedule &axis = axes[*context.neighbours];
  bool isSpread = axis.spread || (structure.axes[*context.neighbours].isFold &&
                                  structure.axes[*context.neighbours].commutes);
  int64_t step = std::abs(access.getUnitStep(*context.neighbours));
  auto threads = static_cast<double>(machine.subgroupSize);
  // Scratch at irregular places meets a few bank conflicts.
  if (isScratch && step == Structure::kFar)
    return 2 * accesses;
  double stride =
      static_cast<double>(step * axis.vector * (isSpread ? 1 : axis.tile)) *
      access.type.getElementBytes();
  double rows = std::ceil(threads / static_cast<double>(axis.lanes));
  if (isCommon(access))
    return accesses *
           std::max(
               {1.0,
                std::min(threads / rows * stride / gpu::kLineBytes, threads),
                context.width / accesses / kBroadcastWords});
  return accesses * std::clamp(threads * stride / gpu::kLineBytes,
                               isScratch ? 1 : rows, threads);
}

Cost TeamModel::countBody(int loop, const Context &context) {
  bool gpu = machine.isGpu;
  double scalars = context.copies * (gpu ? context.width : 1);
  mostCopies = std::max(mostCopies, scalars);
  Cost cost{static_cast<double>(loop == kTop ? structure.work
                                             : structure.axes[loop].work) *
            scalars};
  for (const Access &access : llvm::concat<const Access>(
           structure.accesses, structure.scratchAccesses)) {
    bool isScratch = access.type.getAccess() == compiler::Access::Scratch;
    if (access.loop != loop || (isScratch && keepsScratchInRegisters))
      continue;
    double slots =
        gpu ? getGpuPasses(access, context) : getCpuSlots(access, context);
    double distinct = context.copies;
    // Copies share a load that does not move with their tile.
    for (int outer = loop; outer != kTop && !access.isStore;
         outer = structure.axes[outer].parent)
      if (!access.uses(outer))
        distinct /= static_cast<double>(axes[outer].tile);
    cost.slots += slots * distinct;
    if (gpu && structure.isSized)
      distinct *= countPieces(access, context);
    cost.issue += static_cast<double>(access.work) * scalars +
                  distinct * (gpu && !isScratch ? gpu::kGlobalAccessWork : 1);
    // Scratch that a thread has to itself is as far away as any memory.
    if (gpu && !access.isStore)
      cost.chain =
          std::max(cost.chain, isScratch && teamSize > 1 ? gpu::kSharedLatency
                                                         : gpu::kMemoryLatency);
  }
  if (loop != kTop)
    cost.chain /= static_cast<double>(axes[loop].unroll);
  for (size_t inner = structure.parallelAxes; inner < axes.size(); ++inner) {
    if (structure.axes[inner].parent != loop)
      continue;
    Cost nested = countLoop(inner, context);
    cost = {cost.issue + nested.issue, cost.slots + nested.slots,
            cost.chain + nested.chain};
  }
  return cost;
}

Cost TeamModel::countLoop(size_t loop, Context context) {
  const AxisSchedule &own = axes[loop];
  const Structure::Axis &axis = structure.axes[loop];
  context.copies *= static_cast<double>(own.tile);
  if (own.vector > 1) {
    context.vector = loop;
    context.width = static_cast<double>(own.vector);
  }
  if (own.lanes > 1 &&
      (!context.neighbours || *context.neighbours < structure.parallelAxes ||
       schedule.find(own.name) > schedule.find(axes[*context.neighbours].name)))
    context.neighbours = loop;

  Cost round = countBody(static_cast<int>(loop), context);
  round.issue += 2 * kLoopWork / static_cast<double>(own.unroll);
  if (!machine.isGpu &&
      static_cast<double>(axis.carried) * context.copies >
          kCarriedShare * static_cast<double>(machine.registers))
    round.slots += 2 * cpu::kLoadsPerCycle * context.copies;
  if (!machine.isGpu && (axis.carried > 0 || axis.scans))
    round.chain += cpu::kLatency;

  auto workers = static_cast<double>(own.getBlockSize());
  double steps = std::log2(static_cast<double>(own.lanes * own.vector)) +
                 static_cast<double>(own.tile - 1) / kExchangeWork;
  double barriers = own.lanes > std::max<int64_t>(schedule.subgroup, 1) ? 2 : 0;
  double rounds = std::ceil(extents[loop] / workers);

  double exchanges = axis.scans ? rounds : axis.isFold && workers > 1 ? 1 : 0;
  Cost cost{rounds * round.issue +
                exchanges * (steps + 2 * barriers) * kExchangeWork,
            rounds * round.slots, rounds * round.chain};
  if (machine.isGpu)
    cost.chain += exchanges * (steps * gpu::kSharedLatency +
                               barriers * gpu::kBarrierCycles);
  if (axis.team != kTop && own.lanes > 1)
    cost.chain += gpu::kBarrierCycles;
  double weight = getBulk(own) * axis.likelihood;
  return {cost.issue * weight, cost.slots * weight, cost.chain * weight};
}

/// What one iteration of the kernel's `parallel` moves.
double TeamModel::countBytes() const {
  double bytes = 0;
  for (auto [i, access] : llvm::enumerate(structure.accesses)) {
    if (structure.repeatsEarlier(i) || isCommon(access))
      continue;
    double elements = 1;
    for (int loop = access.loop; loop != kTop;
         loop = structure.axes[loop].parent)
      elements *= (access.uses(loop) ? extents[loop] : 1) *
                  structure.axes[loop].likelihood;
    bytes += elements * access.type.getElementBytes();
  }
  return bytes;
}

Estimate TeamModel::run() {
  Context context;
  double teams = 1, bulk = 1;
  for (size_t i = 0; i < structure.parallelAxes; ++i) {
    teams *= static_cast<double>(axes[i].lanes);
    bulk *= getBulk(axes[i]);
    context.copies *= static_cast<double>(axes[i].tile);
    if (axes[i].lanes > 1)
      context.neighbours = i;
    if (axes[i].vector > 1) {
      context.vector = i;
      context.width = static_cast<double>(axes[i].vector);
    }
  }
  Cost thread = countBody(kTop, context);
  double points = teams * context.copies * context.width,
         bytes = points * countBytes();
  auto scratch =
      static_cast<double>(keepsScratchInRegisters ? 0 : structure.sharedBytes);
  if (!machine.isGpu) {
    double compute =
        teams * overlap({thread.issue / cpu::kArithmeticPerCycle,
                         thread.slots / cpu::kLoadsPerCycle, thread.chain});
    double memory = bytes / cpu::kBytesPerCycle;
    double cycles =
        cpu::kBlockCycles + (schedule.ahead.empty() ? compute + memory
                             : bytes / points <= kMaxRowBytes
                                 ? overlap({compute, memory})
                                 : compute + 2 * memory);
    // Lanes that part ways wait for the slowest.
    if (context.vector && structure.teamsDiverge)
      cycles *= kDivergence;
    cycles *= (1 + kCoarseness * std::log2(teams)) * bulk;
    return {cycles, cycles,
            points == teams ||
                scratch * points / teams <=
                    static_cast<double>(machine.fastMemoryBytes)};
  }

  double threads = teams * teamSize,
         warps = std::ceil(threads / static_cast<double>(machine.subgroupSize));
  double shared = teamSize > 1 ? scratch * teams : 0,
         held = schedule.hold ? kHeldBytes * teams : 0,
         work = gpu::kSetUpWork + thread.issue;
  double resident = std::floor(std::min(
      {gpu::kRegisterFile /
           ((kBaseRegisters + kRegistersPerCopy * mostCopies) * threads),
       gpu::kMaxBlocks, gpu::kSharedBytes / (shared + held + 1),
       gpu::kMaxResident / threads}));
  double latency = 2 * work + thread.chain;
  double spilled = teamSize > 1 ? 0 : 2 * scratch * points;
  double cycles =
      overlap({warps * work / gpu::kIssuePerCycle, warps * thread.slots,
               (bytes + spilled) / gpu::kBytesPerCycle,
               latency / std::max(resident, 1.0), gpu::kBlockCycles}) *
      bulk;
  return {cycles, latency,
          teamSize > 1
              ? shared <= static_cast<double>(machine.fastMemoryBytes)
              : scratch <= static_cast<double>(machine.privateMemoryBytes)};
}

Estimate estimateTeams(const Structure &structure, const Schedule &schedule,
                       const Machine &machine, ArrayRef<double> extents) {
  return TeamModel(structure, schedule, machine, extents).run();
}

} // namespace dspk::compiler
