// A staged load reads a panel that a new phase fills just before. A staged
// store writes one that a new phase drains just after.

#include "passes/Passes.h"
#include "passes/analysis/Footprint.h"
#include "passes/analysis/Ranges.h"
#include "passes/transforms/Panel.h"
#include "passes/transforms/Prefetch.h"

namespace dspk::compiler {

static bool isInRest(Operation *op) {
  auto loop = op->getParentOfType<LoopOp>();
  return loop &&
         (getName(loop.getIndex()).ends_with(kRestSuffix) || isInRest(loop));
}

static void decline(Operation *access, const Twine &why) {
  access->emitRemark("%") << getName(getAccessedArray(access))
                          << " is not staged: " << why;
}

static void announce(Operation *access, const Panel &panel) {
  auto scratch = panel.getArray().getDefiningOp<ScratchOp>();
  InFlightDiagnostic remark = access->emitRemark("staged: %");
  remark << getName(getAccessedArray(access)) << ", in a panel of ";
  llvm::interleave(scratch.getConstantShape(), remark, " x ");
  remark << " (" << scratch.getBytes() << " bytes)";
}

static FailureOr<Panel> planPanel(Operation *access, ParallelOp phase,
                                  const Footprint &footprint,
                                  const Machine &machine) {
  if (footprint.getCoordinates().empty()) {
    decline(access, "the whole block uses one element");
    return failure();
  }
  ArrayType type = getArrayType(getAccessedArray(access));
  std::optional<size_t> contiguous;
  if (type.getUnitAxis() >= 0)
    contiguous = footprint.findCoordinate(
        getFormulas(access).indices[type.getUnitAxis()]);
  FailureOr<Panel> panel =
      Panel::plan(phase, footprint.getCoordinates(), getFacts(access),
                  contiguous, type, machine);
  if (failed(panel))
    decline(access, "no small constant bounds what a block touches; give its "
                    "loops a chunk or a limit");
  return panel;
}

/// The one value that all uses of `load` lead to without gaining a coordinate,
/// such as a count times its gain. Failing that, the load's own results.
static Values growExpression(LoadOp load, const Footprint &footprint) {
  llvm::SetVector<Operation *> expression;
  expression.insert(load);
  for (size_t i = 0; i < expression.size(); ++i)
    for (Operation *user : expression[i]->getUsers()) {
      Footprint grown = footprint;
      if (user->getNumResults() == 1 && !user->hasTrait<HasFormulas>() &&
          succeeded(grown.add(user->getResult(0))) &&
          grown.getCoordinates().size() == footprint.getCoordinates().size())
        expression.insert(user);
    }
  Values ends;
  for (Operation *op : expression)
    for (Value result : op->getResults())
      if (!llvm::all_of(result.getUsers(),
                        [&](Operation *u) { return expression.contains(u); }))
        ends.push_back(result);
  if (ends.size() == 1 && !ends[0].getType().isIndex() &&
      !ends[0].getType().isInteger(1))
    return ends;
  return load.getResults();
}

static void stageLoad(LoadOp load, ParallelOp phase, const Machine &machine,
                      SmallVectorImpl<ParallelOp> &fills) {
  if (getArrayType(load.getArray()).getAccess() != Access::In)
    return decline(load, "the kernel may write it");
  Footprint footprint(phase);
  if (failed(footprint.add(load.getResult(0))))
    return decline(load,
                   "its index depends on a value that the phase computes");
  FailureOr<Panel> panel = planPanel(load, phase, footprint, machine);
  if (failed(panel))
    return;
  Values staged = growExpression(load, footprint);
  panel->allocate(staged.front().getType(), staged.size() == 2);
  announce(load, *panel);

  Location loc = load.getLoc();
  OpBuilder builder(phase);
  Panel::Point point = panel->enterCopy(builder, loc);
  IRMapping clones;
  Values values = llvm::map_to_vector(staged, [&](Value value) {
    return footprint.evaluate(builder, value, point.coordinates, clones);
  });
  addConditions(clones.lookup(load.getOperation()), point.place.conditions);
  StoreOp::create(builder, loc, values, panel->getArray(), point.place);
  fills.push_back(cast<ParallelOp>(phase->getPrevNode()));

  builder.setInsertionPoint(staged.front().getDefiningOp());
  auto fast = LoadOp::create(builder, loc, panel->getArray(),
                             Formulas{panel->getIndices(), {}});
  for (auto [value, replacement] : llvm::zip(staged, fast.getResults()))
    value.replaceAllUsesWith(replacement);
}

/// Whether the phase reaches `store` exactly once for each point of its box.
static bool fillsBox(StoreOp store, ParallelOp phase,
                     ArrayRef<IndexExpr> coordinates) {
  DenseSet<Value> indices;
  for (const IndexExpr &coordinate : coordinates) {
    std::vector<IndexExpr::Term> terms = coordinate.getTerms();
    llvm::sort(terms, [](auto &a, auto &b) { return a.factor < b.factor; });
    IndexExpr step = 1;
    for (const auto &[atom, factor] : terms) {
      IndexExpr count = getIterationCount(atom.getValue()).value_or(0);
      if (step != factor || variesIn(count, phase) ||
          !indices.insert(atom.getValue()).second)
        return false;
      step = count * factor;
    }
  }
  for (Operation *op = store->getParentOp(); phase->isAncestor(op);
       op = op->getParentOp()) {
    // The branch directly in a phase skips only lanes whose stores are all off.
    if (isa<scf::IfOp>(op) && op->getParentOp() != phase)
      return false;
    for (Value index : op->getRegion(0).getArguments())
      if (getIterationCount(index) && !indices.contains(index))
        return false;
  }
  return true;
}

static void stageStore(StoreOp store, ParallelOp phase,
                       const Machine &machine) {
  Value array = store.getArray();
  // What is left after whole chunks comes later, so may store as it likes.
  if (llvm::count_if(array.getUsers(), std::not_fn(isInRest)) != 1)
    return decline(store, "the kernel accesses it elsewhere too");
  Formulas formulas = getFormulas(store);
  Footprint footprint(phase);
  auto added = [&](const IndexExpr &expr) {
    return succeeded(footprint.add(expr));
  };
  if (!llvm::all_of(formulas.indices, added) ||
      !llvm::all_of(formulas.conditions, added) ||
      !fillsBox(store, phase, footprint.getCoordinates()))
    return decline(store, "a block's stores do not fill a box");
  FailureOr<Panel> panel = planPanel(store, phase, footprint, machine);
  if (failed(panel))
    return;
  ArrayType type = getArrayType(array);
  panel->allocate(type.getSignlessElement(), type.getComplex());
  announce(store, *panel);

  Location loc = store.getLoc();
  OpBuilder builder(phase->getNextNode());
  Panel::Point point = panel->enterCopy(builder, loc);
  IRMapping clones;
  formulas = formulas.map([&](const IndexExpr &expr) {
    return footprint.evaluate(builder, expr, point.coordinates, clones);
  });
  auto fast = LoadOp::create(builder, loc, panel->getArray(), point.place);
  addConditions(
      StoreOp::create(builder, loc, fast.getResults(), array, formulas),
      point.isUsed);

  builder.setInsertionPoint(store);
  StoreOp::create(builder, loc, store.getValues(), panel->getArray(),
                  Formulas{panel->getIndices(), {}});
  store.erase();
}

LogicalResult stage(KernelOp kernel, const Recipe &recipe) {
  if (recipe.schedule.matrix)
    return success();
  SmallVector<ParallelOp> fills;
  for (ParallelOp phase : collectLevel(kernel, Level::Lanes))
    for (Operation *access : collect<Operation *>(phase)) {
      Value array = getAccessedArray(access);
      if (!array || !llvm::is_contained(recipe.schedule.staged, getName(array)))
        continue;
      if (isInRest(access))
        continue;
      if (auto load = dyn_cast<LoadOp>(access))
        stageLoad(load, phase, recipe.machine, fills);
      else if (auto store = dyn_cast<StoreOp>(access))
        stageStore(store, phase, recipe.machine);
      else
        decline(access, "it accumulates");
    }
  if (recipe.schedule.prefetch)
    prefetchPanels(kernel, fills, recipe.machine);
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
