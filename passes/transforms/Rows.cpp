#include "passes/transforms/Rows.h"

#include "passes/analysis/Ranges.h"
#include "passes/transforms/Guard.h"

namespace dspk::compiler {

/// The longest row that is drafted in scratch. Longer ones leave a GPU's fast
/// memory to fewer teams.
static constexpr int64_t kMaxDraftedRow = 256;
static constexpr StringLiteral kDraftMark = "dspk.draft";

/// The axis of the team or loop in which `access` directly stands, if that has
/// only one and runs all of a constant count.
static Value getSweep(Operation *access) {
  Operation *sweep = access->getParentOp();
  if (!(isTeam(sweep) || isa<LoopOp>(sweep)) || getAxes(sweep).size() != 1 ||
      !getWhere(sweep).empty() || !isPlainAccess(access) ||
      !getFormulas(sweep).indices.front().getConstant())
    return {};
  return getAxes(sweep).front();
}

static int64_t getLength(Operation *access) {
  return getFormulas(access->getParentOp()).indices.front().getOffset();
}

/// Whether `accesses` all sweep one row from end to end, one after another.
static bool sweepOneRow(ArrayRef<Operation *> accesses) {
  Operation *first = accesses.front();
  return llvm::all_of(accesses, [&](Operation *access) {
    Value axis = getSweep(access);
    Operation *sweep = access->getParentOp();
    if (!axis || getLength(access) != getLength(first) ||
        sweep->getBlock() != first->getParentOp()->getBlock())
      return false;
    bool moves = false;
    for (auto [index, model] :
         llvm::zip(getFormulas(access).indices, getFormulas(first).indices)) {
      int64_t step = index.getFactor(Atom(axis));
      moves |= step != 0;
      if (variesIn(index - IndexExpr(Atom(axis)) * step, sweep) ||
          index.replace(Atom(axis), Atom(getSweep(first))) != model)
        return false;
    }
    return moves;
  });
}

static void draft(ArrayRef<Operation *> accesses) {
  Operation *first = accesses.front();
  ArrayType type = getArrayType(getAccessedArray(first));
  OpBuilder builder(first->getParentOp());
  Value row = ScratchOp::create(builder, first->getLoc(), type.getElement(),
                                type.getComplex(), getLength(first));
  row.getDefiningOp()->setDiscardableAttr(kDraftMark, builder.getUnitAttr());
  Operation *last =
      *llvm::find_if(llvm::reverse(accesses), llvm::IsaPred<StoreOp>);
  for (Operation *access : accesses) {
    if (access == last)
      OpBuilder(access).clone(*access);
    Formulas element{{Atom(getSweep(access))}, {}};
    // Under one name, the sweeps are dealt alike.
    if (Operation *sweep = access->getParentOp(); isDealable(sweep))
      sweep->setAttr("names", first->getParentOp()->getAttr("names"));
    access->setOperand(0, row);
    setFormulas(access, element);
  }
  if (last == accesses.back())
    last->erase();
}

static bool namesLaterSweep(const Schedule &schedule,
                            ArrayRef<Operation *> accesses) {
  return llvm::any_of(accesses, [&](Operation *access) {
    StringRef name = getName(getSweep(access));
    return name != getName(getSweep(accesses.front())) &&
           schedule.find(name) >= 0;
  });
}

void draftRowsInScratch(KernelOp kernel, const Schedule &schedule) {
  for (Value array : kernel.getBody()->getArguments()) {
    SmallVector<Operation *> accesses = findAccesses(kernel, array);
    if (llvm::count_if(accesses, llvm::IsaPred<StoreOp>) > 1 &&
        isa<StoreOp>(accesses.front()) &&
        isTeam(accesses.front()->getParentOp()) && sweepOneRow(accesses) &&
        getLength(accesses.front()) > 0 &&
        getLength(accesses.front()) <= kMaxDraftedRow &&
        !namesLaterSweep(schedule, accesses))
      draft(accesses);
  }
}

bool sweepsDraft(LoopOp loop) {
  return isDealable(loop) &&
         llvm::any_of(loop.getOps<LoadOp>(), [](LoadOp load) {
           Operation *scratch = load.getArray().getDefiningOp();
           return scratch && scratch->hasAttr(kDraftMark);
         });
}

std::optional<AxisSchedule> findCommonDealing(ScratchOp scratch,
                                              int64_t members,
                                              const Schedule &schedule) {
  SmallVector<Operation *> accesses(scratch->getUsers());
  if (accesses.empty() || scratch.getType().getRank() != 1 ||
      scratch.getWorkspace() || !sweepOneRow(accesses))
    return std::nullopt;
  AxisSchedule axis = schedule.get(getName(getSweep(accesses.front())));
  bool isAlike = axis.lanes == members &&
                 getLength(accesses.front()) <= axis.getBlockSize() &&
                 llvm::all_of(accesses, [&](Operation *access) {
                   Operation *sweep = access->getParentOp();
                   auto loop = dyn_cast<LoopOp>(sweep);
                   return getName(getSweep(access)) == axis.name &&
                          isDealable(sweep) &&
                          sweep->getBlock() == scratch->getBlock() &&
                          (loop ? Fold(loop, *loop.getFold()).commutes()
                                : axis.tile == 1 || axis.spread);
                 });
  return isAlike ? std::optional(axis) : std::nullopt;
}

void keepOwnElements(ScratchOp scratch, const AxisSchedule &axis) {
  OpBuilder builder(scratch);
  Value own = createScratchLike(builder, scratch, {axis.tile, axis.vector});
  for (Operation *access : llvm::to_vector(scratch->getUsers())) {
    Formulas formulas = getFormulas(access);
    formulas.indices.assign(2, 0);
    for (Operation *outer = access->getParentOp();
         outer != scratch->getParentOp(); outer = outer->getParentOp())
      if (auto level = outer->getAttrOfType<LevelAttr>("level");
          level && !getAxes(outer).empty())
        formulas.indices[level.getValue() == Level::Vector] =
            Atom(getAxes(outer).front());
    setFormulas(access, formulas);
  }
  replaceOp(scratch, own);
}

} // namespace dspk::compiler
