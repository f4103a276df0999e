#include "passes/search/MatrixSpace.h"

#include "passes/matrix/Halves.h"
#include "passes/matrix/Unit.h"
#include "passes/transforms/Team.h"

namespace dspk::compiler {

/// The costs below are an H100's cycles for a block of this side, and a chunk
/// of this many terms.
static constexpr double kSide = 128, kTerms = 32;

namespace {
struct Costs {
  /// The unit's time for each product of the sum.
  double products;
  /// What a chunk of any length adds: its barrier, and the sums outside the
  /// unit.
  double chunk;
  /// To stage one part of an operand in the block, and to pack it beforehand.
  double staging, packing;
  /// To start the block, and to store its results.
  double ends;
};
constexpr Costs kGrouped{880, 740, 540, 2900, 7300},
    kHalves{1500, 740, 650, 2900, 7300}, kDoubles{4400, 100, 450, 5800, 9000},
    kBytes{200, 200, 60, 700, 2200};

/// The subgroups along each side, the results of each, and the blocks that
/// should share a multiprocessor.
struct Shape {
  std::array<int64_t, 2> subgroups, box;
  int64_t chunk, resident;
};
} // namespace

/// What rows that are not aligned make of staging along the terms.
static constexpr double kUnaligned = 1.3;
/// The model of tiles gives good schedules this many times their real cycles,
/// so measured ones are scaled to match. Less favours the units.
static constexpr double kModelScale = 1.5;
/// A dispatch for packing, however little it does.
static constexpr int64_t kPackingLatency = 9000;
/// What a sum that is too short for the unit makes of a block's time.
static constexpr int64_t kShortSumPenalty = 4;
/// A shape of product gets a variant if that beats the others by this factor.
static constexpr double kWorthAVariant = 1.1;

/// A complex sum has twice the results in its registers.
static SmallVector<Shape> listShapes(const Contraction &contraction,
                                     const Machine &machine) {
  bool isWide = contraction.loop->getNumResults() > 1;
  Type type = contraction.getType();
  if (type.isF64())
    return {isWide ? Shape{{2, 2}, {32, 32}, 16, 2}
                   : Shape{{2, 2}, {32, 32}, 16, 3}};
  if (!type.isF32())
    return {{{2, 2}, {isWide ? 32 : 64, 32}, 64, 4}};
  if (!machine.groupsMatrixUnits)
    return {{{2, 2}, {isWide ? 32 : 64, 32}, 32, 2}};
  if (isWide)
    return {{{8, 1}, {16, 64}, 32, 0}};
  return {{{8, 1}, {16, 128}, 64, 0},
          {{8, 1}, {16, 128}, 32, 0},
          {{8, 1}, {16, 64}, 32, 2}};
}

/// An array that only `side` loads; empty if there is none.
static StringRef findOwnArray(const Contraction &contraction, unsigned side) {
  for (Operation *load : contraction.sides[side].loads)
    if (llvm::none_of(contraction.sides[1 - side].loads, [&](Operation *other) {
          return getAccessedArray(other) == getAccessedArray(load);
        }))
      return getName(getAccessedArray(load));
  return {};
}

/// The operands that a block stages along their terms, in vectors if it may.
static std::vector<std::string> listAlignable(const Contraction &contraction,
                                              const MatrixBlock &block) {
  llvm::SetVector<StringRef> names;
  Value inner = LoopOp(contraction.loop).getIndex();
  for (unsigned side : {0, 1})
    for (Operation *load : contraction.sides[side].loads)
      if (int unit = getArrayType(getAccessedArray(load)).getUnitAxis();
          unit >= 0 && !block.isPacked[side] && !contraction.band &&
          getFormulas(load).indices[unit].uses(inner))
        names.insert(getName(getAccessedArray(load)));
  return {names.begin(), names.end()};
}

std::vector<Schedule> listMatrixSchedules(const Structure &structure,
                                          const Machine &machine) {
  if (!structure.contraction || !machine.hasMatrixUnits)
    return {};
  const Contraction &contraction = *structure.contraction;
  if (!machine.hasFastMatrixUnits && isa<FloatType>(contraction.getType()))
    return {};
  std::vector<Schedule> all;
  auto add = [&](const Shape &shape, std::array<bool, 2> packs) {
    Schedule schedule{.matrix = true,
                      .subgroup = machine.subgroupSize,
                      .resident = shape.resident};
    for (unsigned side : {0, 1}) {
      AxisSchedule &axis =
          schedule.edit(getName(contraction.sides[side].axes.back()));
      axis.lanes = shape.subgroups[side];
      axis.tile = shape.box[side];
      StringRef own = findOwnArray(contraction, side);
      bool isSignal = contraction.band && contraction.band->side != side;
      if (packs[side] && (own.empty() || isSignal || !contraction.mostTerms))
        return;
      if (packs[side])
        schedule.staged.push_back(own.str());
    }
    schedule.edit(getName(LoopOp(contraction.loop).getIndex())).chunk =
        shape.chunk;
    MatrixBlock block(contraction, schedule);
    if (block.countBytes() >= machine.heldBytes)
      return;
    all.push_back(schedule);
    schedule.aligned = listAlignable(contraction, block);
    if (!schedule.aligned.empty())
      all.push_back(schedule);
  };
  for (const Shape &shape : listShapes(contraction, machine))
    for (bool left : {false, true})
      for (bool right : {false, true})
        // Two long chunks of floats would not fit in the registers.
        if (left || right || shape.chunk < 64 || !contraction.getType().isF32())
          add(shape, {left, right});
  return all;
}

static int64_t toCycles(double measured) {
  return std::llround(measured * kModelScale);
}

static size_t findAxis(const Structure &structure, Value index) {
  return llvm::find_if(structure.axes,
                       [&](const Structure::Axis &axis) {
                         return axis.name == getName(index);
                       }) -
         structure.axes.begin();
}

CycleFormulas getMatrixCycles(const Structure &structure,
                              const Schedule &schedule, const Machine &machine,
                              ArrayRef<IndexExpr> extents) {
  if (!structure.contraction)
    return {1, 1};
  const Contraction &contraction = *structure.contraction;
  MatrixBlock block(contraction, schedule);
  bool isGrouped = machine.groupsMatrixUnits && block.suitsGroups();
  const Costs &costs = isGrouped            ? kGrouped
                       : block.type.isF32() ? kHalves
                       : block.type.isF64() ? kDoubles
                                            : kBytes;
  auto getBlockSize = [&](Value axis) {
    return schedule.get(getName(axis)).getBlockSize();
  };
  auto share = [&](unsigned side) {
    return static_cast<double>(block.countRows(side)) / kSide;
  };
  double area = share(0) * share(1),
         length = static_cast<double>(block.chunk) / kTerms,
         unaligned =
             schedule.aligned.size() < listAlignable(contraction, block).size()
                 ? kUnaligned
                 : 1,
         results = contraction.loop->getNumResults();
  double each = costs.products * area * length *
                    static_cast<double>(contraction.terms.size()) +
                costs.chunk * (1 + 3 * area * results) / 4;
  IndexExpr packing, latency;
  for (unsigned side : {0, 1}) {
    double size = share(side) * length * static_cast<double>(block.parts[side]);
    if (!block.isPacked[side]) {
      each += costs.staging * size * unaligned;
      continue;
    }
    IndexExpr sharers = 1;
    for (Value axis : getAxes(contraction.loop->getParentOp()))
      if (!llvm::is_contained(contraction.sides[side].inputs, axis))
        sharers = sharers * ceilDiv(extents[findAxis(structure, axis)],
                                    getBlockSize(axis));
    packing += ceilDiv(toCycles(costs.packing * size), max(sharers, 1));
    latency = kPackingLatency;
  }

  IndexExpr terms =
      extents[findAxis(structure, LoopOp(contraction.loop).getIndex())];
  IndexExpr span = terms;
  if (const std::optional<Contraction::Band> &band = contraction.band)
    span += std::abs(band->step) * (getBlockSize(band->axis) - 1);
  IndexExpr cycles =
      ceilDiv(max(span, 0), block.chunk) * (packing + toCycles(each)) +
      toCycles(costs.ends * (1 + 3 * area * results) / 4);
  if (block.type.isF32())
    cycles = cycles + min(max(kFewestTerms - terms, 0), 1) *
                          toCycles(kShortSumPenalty * costs.ends);
  // A block that has its multiprocessor alone takes longer than its share.
  return {
      cycles,
      latency +
          floorDiv(cycles * (std::max<int64_t>(schedule.resident, 1) + 1), 2)};
}

std::vector<Schedule> proposeMatrixSchedules(const Structure &structure,
                                             const Machine &machine,
                                             ArrayRef<Schedule> known,
                                             size_t most) {
  std::vector<Schedule> all = listMatrixSchedules(structure, machine), proposed;
  if (!structure.contraction ||
      llvm::any_of(known, std::mem_fn(&Schedule::matrix)))
    return {};
  const Contraction &contraction = *structure.contraction;
  // Rows, columns, terms, and the length of one other axis if there is any.
  constexpr std::array<int64_t, 4> kProblems[] = {{4096, 4096, 4096, 1},
                                                  {256, 256, 2048, 128},
                                                  {384, 65536, 384, 1},
                                                  {65536, 64, 384, 1}};
  for (bool alignedRows : {false, true})
    for (auto [rows, columns, terms, batch] : kProblems) {
      SmallVector<IndexExpr> extents(structure.axes.size(), 1);
      if (structure.parallelAxes > 2)
        extents.front() = batch;
      for (auto [side, length] :
           llvm::zip(contraction.sides, std::array{rows, columns}))
        extents[findAxis(structure, side.axes.back())] = length;
      extents[findAxis(structure, LoopOp(contraction.loop).getIndex())] = terms;
      auto getCost = [&](const Schedule &schedule) {
        auto cost = static_cast<double>(
            getMatrixCycles(structure, schedule, machine, extents)
                .first.getOffset());
        for (size_t i = 0; i < structure.parallelAxes; ++i)
          cost *= static_cast<double>(
              ceilDiv(extents[i],
                      schedule.get(structure.axes[i].name).getBlockSize())
                  .getOffset());
        return alignedRows || schedule.aligned.empty() ? cost : INFINITY;
      };
      auto best = std::ranges::min_element(all, {}, getCost);
      if (best != all.end() && proposed.size() < most &&
          llvm::all_of(proposed, [&](const Schedule &other) {
            return getCost(*best) * kWorthAVariant < getCost(other);
          }))
        proposed.push_back(*best);
    }
  return proposed;
}

} // namespace dspk::compiler
