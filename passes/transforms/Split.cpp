// Without lanes, a team is a loop that may have a register tile and a vector.
//
// With lanes, tiling has given each iteration of the kernel's `parallel` as
// many threads. The outermost teams and dealt reductions are then phases, in
// which the threads differ. Between phases all of them run the same code on the
// same values, and only the first has effects.

#include "passes/analysis/Variance.h"
#include "passes/transforms/Barriers.h"
#include "passes/transforms/Dealing.h"
#include "passes/transforms/Rows.h"

namespace dspk::compiler {

namespace {
/// The work on one `parallel lanes`.
class Splitter {
public:
  Splitter(ParallelOp lanes, const Recipe &recipe)
      : lanes(lanes), recipe(recipe), team(&lanes.getBody()->front()) {}
  LogicalResult run();

private:
  bool isInPhase(Operation *op) const;
  void deal();
  void shareScratch();
  LogicalResult checkUniformity();

  ParallelOp lanes;
  const Recipe &recipe;
  Team team;
  DenseSet<Operation *> phases;
  /// The scratch that no two members share an element of, and its axis.
  DenseMap<Operation *, AxisSchedule> unshared;
};
} // namespace

bool Splitter::isInPhase(Operation *op) const {
  while (op && !phases.contains(op))
    op = op->getParentOp();
  return op != nullptr;
}

void Splitter::deal() {
  // Inner ones go first, since dealing copies a body. Loops that come of it
  // have their names, so all are listed beforehand.
  SmallVector<std::pair<Operation *, bool>> dealt;
  lanes.walk([&](Operation *op) {
    if (!isDealt(op, recipe.schedule))
      return;
    Operation *outer = op->getParentOp();
    while (outer != lanes && !isDealt(outer, recipe.schedule))
      outer = outer->getParentOp();
    dealt.emplace_back(op, outer == lanes);
  });
  for (auto [op, isOutermost] : dealt) {
    const Team *members = isOutermost && team.getSize() > 1 ? &team : nullptr;
    auto loop = dyn_cast<LoopOp>(op);
    Operation *branch =
        loop ? dealReduction(loop, members, recipe)
             : dealTeam(cast<ParallelOp>(op), members, recipe.schedule);
    if (members)
      phases.insert(branch);
  }
}

/// Scratch that no phase uses stays private, and each member has a copy.
void Splitter::shareScratch() {
  for (ScratchOp scratch : collect<ScratchOp>(lanes)) {
    if (unshared.contains(scratch)) {
      keepOwnElements(scratch, unshared[scratch]);
      unshared.erase(scratch);
      continue;
    }
    if (isInPhase(scratch) ||
        llvm::none_of(scratch->getUsers(),
                      [&](Operation *user) { return isInPhase(user); }))
      continue;
    for (Operation *access : llvm::to_vector(scratch->getUsers()))
      setFormulas(access, team.locate(getFormulas(access)));
    ArrayType type = scratch.getType();
    replaceOp(scratch,
              team.share(scratch.getLoc(), type.getElement(), type.getComplex(),
                         scratch.getIndices(), scratch.getWorkspace())
                  .getResult());
  }
}

/// A barrier waits for all the block's teams, and a shuffle for a subgroup.
LogicalResult Splitter::checkUniformity() {
  Variance variance(lanes, team.getPlace());
  bool fillsSubgroup = team.getSize() >= recipe.schedule.subgroup;
  bool needsBarriers = team.getSize() > recipe.schedule.subgroup;
  WalkResult result = lanes.walk([&](Operation *op) -> WalkResult {
    if (!isa<BarrierOp>(op) && !(isa<ShuffleOp>(op) && !fillsSubgroup) &&
        !(isa<PrefixOp>(op) && (needsBarriers || !fillsSubgroup)))
      return WalkResult::advance();
    for (Operation *outer = op->getParentOp(); outer != lanes;
         outer = outer->getParentOp())
      if (variance.diverges(outer))
        return outer->emitError(
            "the schedule gives a block several teams, but they would go "
            "different ways here and then wait for each other");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

LogicalResult Splitter::run() {
  for (ScratchOp scratch : collect<ScratchOp>(lanes))
    if (team.getSize() > 1)
      if (auto axis =
              findCommonDealing(scratch, team.getSize(), recipe.schedule))
        unshared[scratch] = *axis;
  deal();
  // A tile of one point would only have partition copy the tiles inside it.
  for (ParallelOp tile : collectLevel(lanes, Level::Registers))
    if (getAxes(tile).empty() && tile.getOps<ParallelOp>().empty() &&
        tile.getOps<PrefixOp>().empty() &&
        (collectLevel(tile, Level::Registers).size() > 1 ||
         (team.getSize() > 1 && !isInPhase(tile))))
      inlineBody(tile, {});
  if (team.getSize() == 1)
    return success();

  shareScratch();
  auto isShared = [](Value array) {
    auto scratch = array.getDefiningOp<ScratchOp>();
    return scratch ? scratch.getShared() && !scratch.getExact()
                   : getArrayType(array).getAccess() != Access::In;
  };
  lanes.walk([&](Operation *op) {
    if (isWrite(op) && isShared(getAccessedArray(op)) && !isInPhase(op))
      addConditions(op, team.getMember() * -1);
  });
  insertBarriers(
      *lanes.getBody(), [&](Operation *op) { return phases.contains(op); },
      isShared);
  return team.getPlace().empty() ? success() : checkUniformity();
}

LogicalResult split(KernelOp kernel, const Recipe &recipe) {
  if (recipe.schedule.matrix)
    return success();
  for (ParallelOp lanes : collectLevel(kernel, Level::Lanes))
    if (failed(Splitter(lanes, recipe).run()))
      return failure();
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
