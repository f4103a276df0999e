#include "passes/analysis/Structure.h"

#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"
#include "passes/analysis/Variance.h"
#include "passes/schedule/ScheduleChecks.h"
#include "passes/transforms/Guard.h"
#include "passes/transforms/Team.h"

namespace dspk::compiler {

/// The count assumed of a loop that data ends.
static constexpr int64_t kUnknownCount = 32;
/// The registers that scratch in the workspace counts as. More keep tiles, each
/// point of which has a copy, smaller.
static constexpr int64_t kWorkspaceWeight = 32;
/// The arithmetic ops that an elementary function or a division costs.
static constexpr int64_t kSlowOpWork = 12;
/// The same for a bit count: one instruction on a GPU, about seven with AVX2.
static constexpr int64_t kBitCountWork = 4;
/// Wider numbers fill the vectors that floats get anyway.
static constexpr int64_t kMaxNarrowBytes = 2;
static constexpr int64_t kIndexBytes = 8;
/// The share of 64-bit numbers from which they halve a sized kernel's vectors.
/// Below it, they take two registers each.
static constexpr double kWideShare = 0.4;

bool Structure::Access::uses(size_t axis) const {
  return llvm::any_of(steps,
                      [&](const auto &index) { return index[axis] != 0; });
}

int64_t Structure::Access::getUnitStep(size_t axis) const {
  int64_t step = 0;
  for (auto [dimension, index] : llvm::enumerate(steps)) {
    if (std::cmp_equal(dimension, type.getUnitAxis()))
      step = index[axis];
    else if (index[axis] != 0)
      return kFar;
  }
  return step;
}

bool Structure::Access::slides(size_t a, size_t b) const {
  return llvm::any_of(steps, [&](const auto &index) {
    return index[a] != 0 && index[b] != 0 && std::abs(index[a]) < kFar &&
           std::abs(index[b]) < kFar;
  });
}

static bool dependsOn(Value value, Value index, DenseSet<Value> &seen) {
  Operation *op = value.getDefiningOp();
  if (!op || !seen.insert(value).second)
    return value == index;
  return op
      ->walk([&](Operation *nested) {
        bool found = llvm::any_of(nested->getOperands(), [&](Value operand) {
          return dependsOn(operand, index, seen);
        });
        return found ? WalkResult::interrupt() : WalkResult::advance();
      })
      .wasInterrupted();
}

static int64_t getStep(const IndexExpr &expr, Value index) {
  int64_t step = expr.getFactor(Atom(index));
  DenseSet<Value> seen;
  bool irregular =
      (expr - IndexExpr(Atom(index)) * step).contains([&](const Atom &leaf) {
        return dependsOn(leaf.getValue(), index, seen);
      });
  return irregular ? Structure::kFar
                   : std::clamp(step, -Structure::kFar, Structure::kFar);
}

/// Whether `value` comes from a load that moves with `index`.
static bool isLoadedBy(Value value, Value index, DenseSet<Value> &seen) {
  Operation *op = value.getDefiningOp();
  if (!op || !seen.insert(value).second)
    return false;
  if (DenseSet<Value> others; !isRepeatable(op) || isa<LoadOp>(op))
    return dependsOn(value, index, others);
  return llvm::any_of(op->getOperands(), [&](Value operand) {
    return isLoadedBy(operand, index, seen);
  });
}

static bool drifts(const IndexExpr &expr, Value index) {
  DenseSet<Value> seen;
  return getStep(expr, index) == Structure::kFar && expr.contains(isComputed) &&
         !expr.contains([&](const Atom &leaf) {
           return isLoadedBy(leaf.getValue(), index, seen);
         });
}

static int64_t getWork(Operation *op) {
  if (!isArithmetic(op) || isa<arith::ConstantOp>(op))
    return 0;
  if (isa<math::CtPopOp, math::CountLeadingZerosOp, math::CountTrailingZerosOp>(
          op))
    return kBitCountWork;
  bool slow = isa<arith::DivFOp, arith::RemFOp, arith::DivSIOp, arith::RemSIOp,
                  HypotOp>(op) ||
              (isa<math::MathDialect>(op->getDialect()) &&
               !isa<math::FmaOp, math::AbsFOp>(op));
  return slow ? kSlowOpWork : 1;
}

static IndexExpr getExtent(const IndexExpr &count, ParallelOp parallel) {
  std::optional<IndexExpr> most = getBound(count, Side::Upper, parallel);
  return most && !most->contains(isComputed) ? *most : kUnknownCount;
}

bool Structure::canSpread(size_t axis) const {
  if (axes[axis].team != kTop)
    return true;
  for (int outer = axes[axis].parent; outer != kTop; outer = axes[outer].parent)
    if (axes[outer].team != kTop)
      return false;
  return axes[axis].isFold;
}

bool Structure::repeatsEarlier(size_t index) const {
  const Access &access = accesses[index];
  bool isDense = llvm::any_of(llvm::seq(parallelAxes), [&](size_t i) {
    return std::abs(access.getUnitStep(i)) == 1;
  });
  // Rows that data shift have little in common.
  for (const std::vector<int64_t> &index : access.steps)
    isDense &= !isSized || !llvm::is_contained(index, kFar);
  return isDense && !access.isStore &&
         llvm::any_of(
             ArrayRef(accesses).take_front(index), [&](const Access &other) {
               return !other.isStore && other.array == access.array &&
                      other.loop == access.loop && other.steps == access.steps;
             });
}

/// Whether the iterations of `parallel` could part ways before a team, a
/// reduction or anything else that may need a barrier.
static bool divergesAroundPhase(ParallelOp parallel) {
  Variance variance(parallel);
  return parallel
      .walk<WalkOrder::PreOrder>([&](Operation *op) {
        Value array = getAccessedArray(op);
        if (!isDealable(op) &&
            (!array || getArrayType(array).getAccess() == Access::In))
          return WalkResult::advance();
        bool scans = !array && !op->getRegion(0).getOps<ScanOp>().empty();
        for (Operation *outer = scans ? op : op->getParentOp();
             outer != parallel; outer = outer->getParentOp())
          if (variance.diverges(outer))
            return WalkResult::interrupt();
        return WalkResult::skip();
      })
      .wasInterrupted();
}

/// The innermost loop or team around `op`; null if there is none.
static Operation *getLoopAround(Operation *op) {
  do
    op = op->getParentOp();
  while (op && !isa<LoopOp>(op) && !isTeam(op));
  return op;
}

/// Of the teams that stand under branches in one loop, one is taken to run.
static double getLikelihood(Operation *op) {
  auto isChoice = [](Operation *each) {
    return isTeam(each) && isa<scf::IfOp>(each->getParentOp());
  };
  if (!isChoice(op))
    return 1;
  Operation *around = getLoopAround(op);
  double choices = 0;
  (around ? around : op->getParentOfType<KernelOp>())
      ->walk([&](Operation *each) {
        choices += isChoice(each) && getLoopAround(each) == around;
      });
  return 1 / choices;
}

static bool staysInMemory(Value scratch) {
  return llvm::any_of(scratch.getUsers(), [](Operation *access) {
    return llvm::any_of(
        getFormulas(access).indices,
        [](const IndexExpr &index) { return !index.getConstant(); });
  });
}

static bool isChased(Operation *access, LoopOp loop) {
  return llvm::any_of(loop.getCarried(), [&](Value carried) {
    return llvm::any_of(
        getFormulas(access).indices,
        [&](const IndexExpr &index) { return getStep(index, carried) != 0; });
  });
}

static bool trailsAnother(Operation *op) {
  auto load = dyn_cast<LoadOp>(op);
  auto loop = dyn_cast<LoopOp>(op->getParentOp());
  if (!load || !loop || getArrayType(load.getArray()).getAccess() != Access::In)
    return false;
  Atom index(loop.getIndex());
  Formulas next = getFormulas(load).map([&](const IndexExpr &expr) {
    return expr.replace(index, IndexExpr(index) + 1);
  });
  return llvm::any_of(loop.getOps<LoadOp>(), [&](LoadOp other) {
    return other != load && other.getArray() == load.getArray() &&
           getFormulas(other) == next;
  });
}

static bool endsAsIndex(Value value) {
  return value.getType().isIndex() ||
         (value.getType().isInteger(64) &&
          llvm::all_of(value.getUsers(), [](Operation *user) {
            return isa<arith::ArithDialect>(user->getDialect()) &&
                   endsAsIndex(user->getResult(0));
          }));
}

/// An integer on its way to or from an index does not count. Most are the same
/// throughout a vector, which they should not halve.
static bool isWideNumber(Value value) {
  Type type = value.getType();
  if (!type.isIntOrFloat() || type.getIntOrFloatBitWidth() != 64)
    return false;
  if (value.getDefiningOp<arith::IndexCastOp>())
    return !llvm::all_of(value.getUsers(),
                         llvm::IsaPred<arith::TruncIOp, arith::SIToFPOp>);
  return !value.getDefiningOp<arith::ConstantOp>() && !endsAsIndex(value);
}

static int64_t getBytes(Type type) {
  return type.isIndex() ? kIndexBytes : type.getIntOrFloatBitWidth() / 8;
}

static bool usesFlag(const IndexExpr &expr) {
  return expr.contains(
      [](const Atom &leaf) { return leaf.getValue().getType().isInteger(1); });
}

/// The bytes of a lane of the widest vector that `op` needs along `index`.
/// Linear formulas need none: they are computed for the first lane alone.
static int64_t getLaneBytes(Operation *op, Value index,
                            const Variance &variance) {
  if (op->hasTrait<HasFormulas>() &&
      llvm::any_of(getFormulas(op).conditions, [&](const IndexExpr &condition) {
        return !usesFlag(condition) &&
               getStep(condition, index) == Structure::kFar;
      }))
    return kIndexBytes;
  if ((isa<LoopOp>(op) || isTeam(op)) && variance.diverges(op))
    return kIndexBytes;
  int64_t bytes = 0;
  for (Value result : op->getResults()) {
    Type type = result.getType();
    if (isa<IndexOp, ScratchOp>(op) || !variance.varies(result))
      continue;
    // Narrow numbers are widened to leave room for a carry. LLVM mostly narrows
    // such arithmetic again, and else it takes two registers for a while.
    bool isPassing = type.isInteger(32) && isArithmetic(op);
    bytes = std::max(bytes, isPassing ? kMaxNarrowBytes : getBytes(type));
  }
  return bytes;
}

static int64_t getNarrowBytes(const Structure &structure, size_t axis,
                              Value index) {
  int64_t bytes = 0;
  for (const auto &access : llvm::concat<const Structure::Access>(
           structure.accesses, structure.scratchAccesses)) {
    if (!access.uses(axis))
      continue;
    if (access.getUnitStep(axis) != 1)
      return 0;
    bytes = std::max<int64_t>(bytes, access.type.getElementBytes());
  }
  if (bytes == 0 || bytes > kMaxNarrowBytes)
    return 0;
  Operation *scope = index.getParentBlock()->getParentOp();
  Variance variance(scope, index);
  for (Type carried : scope->getResultTypes())
    bytes = std::max(bytes, getBytes(carried));
  scope->getRegion(0).walk([&](Operation *op) {
    bytes = std::max(bytes, getLaneBytes(op, index, variance));
  });
  return bytes <= kMaxNarrowBytes ? bytes : 0;
}

static bool overhangs(Value index) {
  auto moves = [&](const IndexExpr &bound) {
    return bound.getFactor(Atom(index)) != 0;
  };
  return llvm::any_of(collect<LoadOp>(index.getParentBlock()->getParentOp()),
                      [&](LoadOp load) {
                        return llvm::any_of(getUnprovedBounds(load), moves);
                      });
}

/// Whether `kernel` requires each axis of `scratch` to stay under a constant.
static bool hasRequiredBound(KernelOp kernel, ScratchOp scratch) {
  return llvm::all_of(scratch.getIndices(), [&](const IndexExpr &length) {
    return llvm::any_of(kernel.getOps<RequireOp>(), [&](RequireOp require) {
      return llvm::any_of(
          require.getConditions(), [&](const IndexExpr &condition) {
            return (condition + length).getConstant().has_value();
          });
    });
  });
}

static int64_t getDepth(LoopOp loop) {
  DenseMap<Value, int64_t> depths;
  for (Value carried : loop.getCarried())
    depths[carried] = 0;
  for (Operation &op : loop.getBody()->without_terminator())
    for (Value operand : op.getOperands())
      for (Value result : op.getResults())
        if (auto known = depths.find(operand); known != depths.end()) {
          int64_t depth =
              known->second + (isa<arith::CmpFOp>(op) ? 0 : getWork(&op));
          depths[result] = std::max(depths.lookup(result), depth);
        }
  int64_t most = 1;
  for (Value next : loop.getYield()->getOperands())
    most = std::max(most, depths.lookup(next));
  return most;
}

/// Moves arithmetic out of the loops that it does not depend on, as LLVM will.
static void hoistInvariants(ParallelOp parallel) {
  for (Operation *outer : collect<Operation *>(parallel))
    if (isa<LoopOp, ParallelOp>(outer))
      for (Operation &op :
           llvm::make_early_inc_range(outer->getRegion(0).front()))
        if (isRepeatable(&op) && !isa<LoadOp, ScratchOp>(op) &&
            llvm::none_of(op.getOperands(), [&](Value operand) {
              return operand.getParentBlock() == op.getBlock();
            }))
          op.moveBefore(outer);
}

/// Whether a good part of the innermost work is on numbers of 64 bits.
static bool isMostlyWide(ParallelOp parallel) {
  // By how many loops stand around them: all results, and the wide ones.
  std::map<int, std::pair<double, double>> counts = {{0, {}}};
  parallel.getBody()->walk([&](Operation *op) {
    int depth = 0;
    for (Operation *loop = op; (loop = getLoopAround(loop));)
      ++depth;
    for (Value result : op->getResults())
      if (!result.getType().isIndex() && !result.getType().isInteger(1)) {
        ++counts[depth].first;
        counts[depth].second += isWideNumber(result);
      }
  });
  auto [all, wide] = counts.rbegin()->second;
  return wide > kWideShare * all;
}

Structure::Structure(KernelOp kernel, bool isSized)
    : needsWideIndices(scalesLoadedIndex(kernel)), isSized(isSized) {
  auto parallels = kernel.getBody()->getOps<ParallelOp>();
  if (parallels.empty())
    return;
  ParallelOp parallel = *parallels.begin();
  contraction = Contraction::find(parallel);
  if (isSized)
    hoistInvariants(parallel);
  Values indices(parallel.getBody()->getArguments());
  for (auto [index, extent] : llvm::zip(indices, parallel.getIndices()))
    axes.push_back(
        {.name = getName(index).str(), .extent = extent, .isParallel = true});
  parallelAxes = axes.size();

  // Chunks would keep the scratch of all of a block's points at once.
  bool hasWorkspace = llvm::any_of(parallel.getOps<ScratchOp>(),
                                   std::mem_fn(&ScratchOp::getWorkspace));
  teamsDiverge = divergesAroundPhase(parallel);
  auto findLoop = [&](Operation *op) {
    Operation *loop = getLoopAround(op);
    return loop ? static_cast<int>(llvm::find(indices, getAxes(loop).back()) -
                                   indices.begin())
                : kTop;
  };
  parallel.walk<WalkOrder::PreOrder>([&](Operation *op) {
    auto loop = dyn_cast<LoopOp>(op);
    if (!loop && !isTeam(op))
      return;
    hasTeams |= !loop;
    int first = static_cast<int>(axes.size()), parent = findLoop(op);
    for (auto [index, count] :
         llvm::zip(getAxes(op), getFormulas(op).indices)) {
      Axis axis{.name = getName(index).str(),
                .extent = contraction && contraction->loop == op &&
                                  contraction->mostTerms
                              ? *contraction->mostTerms
                              : getExtent(count, parallel),
                .isFold = loop && isDealable(loop),
                .canChunk = loop && !hasWorkspace && canChunk(loop, parallel),
                .canLimit = loop && canLimit(loop),
                .parent = std::exchange(parent, static_cast<int>(axes.size())),
                .carried = op->getNumResults(),
                .depth = loop && isSized ? getDepth(loop) : 1,
                .likelihood =
                    std::cmp_equal(first, axes.size()) ? getLikelihood(op) : 1,
                .most = std::max<int64_t>(
                    getConstantBound(count, Side::Upper).value_or(0), 0),
                .team = loop ? kTop : first,
                .scans = !op->getRegion(0).getOps<ScanOp>().empty(),
                .commutes = !loop ||
                            Fold(op, loop.getFold().value_or("add")).commutes(),
                .exits = loop && loop.getFlags()};
      for (size_t i = 0; i < parallelAxes; ++i)
        if (getStep(count, indices[i]) != 0) {
          axes[i].steersLoop = true;
          axis.steeredBy.push_back(i);
        }
      axes.push_back(std::move(axis));
      indices.push_back(index);
    }
  });
  // A loop in a branch is not jammed either, if the tile's points may part
  // ways.
  parallel.walk([&](scf::IfOp branch) {
    if (hasTeams || collect<LoopOp>(branch).empty())
      return;
    for (size_t i = 0; i < parallelAxes; ++i) {
      DenseSet<Value> seen;
      axes[i].steersLoop |= dependsOn(branch.getCondition(), indices[i], seen);
    }
  });

  // The access that each value is computed from, within its block, if only one.
  DenseMap<Value, size_t> origins;
  DenseSet<Value> inMemory;
  parallel.walk([&](Operation *op) {
    if (llvm::any_of(op->getResults(), isWideNumber))
      scalarBytes = 8;
    if (auto memory = dyn_cast<ScratchOp>(op);
        memory && memory.getWorkspace()) {
      scratch += kWorkspaceWeight;
      if (hasTeams && op->getParentOfType<ParallelOp>() == parallel &&
          !std::exchange(canHold, true))
        boundsHeld = hasRequiredBound(kernel, memory);
      inMemory.insert(memory);
    } else if (memory) {
      scratch += llvm::product_of(memory.getConstantShape()) *
                 memory.getType().getParts();
      if (staysInMemory(memory))
        inMemory.insert(memory);
      if (op->getParentOfType<ParallelOp>() == parallel)
        sharedBytes += memory.getBytes();
    }
    if (Value array = getAccessedArray(op);
        array && !(isSized && isAlarm(op)) &&
        (isa<BlockArgument>(array) || inMemory.contains(array))) {
      ArrayType type = getArrayType(array);
      Access access{.array = getName(array).str(),
                    .type = type,
                    .isStore = isWrite(op),
                    .accumulates = isa<AccumulateOp>(op),
                    .canStage = array.hasOneUse() &&
                                (isa<StoreOp>(op) ||
                                 type.getAccess() == compiler::Access::In),
                    .loop = findLoop(op)};
      for (const IndexExpr &expr : getFormulas(op).indices) {
        std::vector<int64_t> &steps = access.steps.emplace_back();
        for (Value index : indices)
          steps.push_back(getStep(expr, index));
      }
      if (auto loop = dyn_cast_if_present<LoopOp>(getLoopAround(op));
          loop && isChased(op, loop)) {
        axes[access.loop].chases = true;
        // Each point, and each step, may then go anywhere.
        for (size_t i = 0; isSized && i <= parallelAxes; ++i)
          access.steps.back()[i < parallelAxes ? i : access.loop] = kFar;
      }
      for (size_t i = 0; type.getUnitAxis() >= 0 && i < parallelAxes; ++i)
        if (drifts(getFormulas(op).indices[type.getUnitAxis()], indices[i]))
          access.driftsWith.push_back(i);
      if ((access.trails = trailsAnother(op)))
        axes[access.loop].rereads = true;
      if (!isa<BlockArgument>(array))
        return scratchAccesses.push_back(std::move(access));
      for (Value result : op->getResults())
        origins[result] = accesses.size();
      accesses.push_back(std::move(access));
      return;
    }
    SmallVector<size_t> sources;
    for (Value operand : op->getOperands())
      // What the kernel's parallel computes differs from point to point.
      if (operand.getParentBlock() == op->getBlock() ||
          (isSized &&
           parallel->isAncestor(operand.getParentBlock()->getParentOp())))
        sources.push_back(origins.lookup_or(operand, SIZE_MAX));
    if (!sources.empty() && llvm::all_equal(sources) &&
        sources.front() != SIZE_MAX && op->getNumResults() == 1) {
      origins[op->getResult(0)] = sources.front();
      accesses[sources.front()].work += getWork(op);
    } else {
      int loop = findLoop(op);
      (loop == kTop ? work : axes[loop].work) += getWork(op);
    }
  });
  if (isSized && !isMostlyWide(parallel))
    scalarBytes = 4;
  for (auto [i, axis] : llvm::enumerate(axes)) {
    axis.narrowBytes = getNarrowBytes(*this, i, indices[i]);
    axis.overhangs = axis.narrowBytes != 0 && overhangs(indices[i]);
  }
}

} // namespace dspk::compiler
