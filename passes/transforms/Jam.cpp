// A register tile becomes one copy of its body for each point. The copies share
// every loop and branch that they would take alike, so that their equal loads
// meet in one block and merge.

#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/analysis/Variance.h"
#include "passes/transforms/JamLoops.h"
#include "passes/transforms/RegroupAccesses.h"
#include "passes/transforms/Team.h"

namespace dspk::compiler {

namespace {
class Jammer {
public:
  /// `tile` is a `parallel` or a `reduce`.
  Jammer(Operation *tile, const Recipe &recipe)
      : tile(tile), recipe(recipe), variance(tile), builder(tile) {}
  void run();

private:
  /// Each copy's version of `values`, copy after copy.
  Values gather(ValueRange values);
  /// The converse.
  void scatter(ValueRange values, ValueRange all);
  Values jamBody(Block &body);
  void jamLoop(LoopOp loop);
  void jamBranch(scf::IfOp branch);
  void jamPrefix(PrefixOp prefix);
  Values foldCopies(const Fold &fold, ValueRange all, size_t count);

  Operation *tile;
  const Recipe &recipe;
  Variance variance;
  OpBuilder builder;
  std::vector<IRMapping> copies;
};
} // namespace

Values Jammer::gather(ValueRange values) {
  Values all;
  for (const IRMapping &copy : copies)
    for (Value value : values)
      all.push_back(copy.lookupOrDefault(value));
  return all;
}

void Jammer::scatter(ValueRange values, ValueRange all) {
  for (auto [i, copy] : llvm::enumerate(copies))
    copy.map(values, all.drop_front(i * values.size()));
}

void Jammer::jamLoop(LoopOp loop) {
  IndexExpr count =
      getFormulasAsWritten(loop).indices.front().remap(copies.front());
  LoopOp shared = createLoop(builder, loop.getLoc(), getName(loop.getIndex()),
                             count, gather(loop.getInitial()),
                             [&](const IndexExpr &index, ValueRange carried) {
                               for (IRMapping &copy : copies)
                                 copy.map(loop.getIndex(), index.getValue());
                               scatter(loop.getCarried(), carried);
                               return jamBody(*loop.getBody());
                             });
  if (std::optional<ArrayRef<int64_t>> own = loop.getFlags()) {
    SmallVector<int64_t> flags;
    for (int64_t first = 0; first < shared.getNumResults();
         first += loop.getNumResults())
      for (int64_t flag : *own)
        flags.push_back(first + flag);
    shared.setFlags(flags);
  }
  shared.setUnroll(loop.getUnroll());
  shared.setRoll(loop.getRoll());
  scatter(loop.getResults(), shared.getResults());
}

void Jammer::jamBranch(scf::IfOp branch) {
  SmallVector<Type> types;
  for (size_t i = 0; i < copies.size(); ++i)
    llvm::append_range(types, branch.getResultTypes());
  scatter(branch.getResults(),
          createIfElse(
              builder, branch.getLoc(),
              copies.front().lookupOrDefault(branch.getCondition()), types,
              [&] { return jamBody(*branch.thenBlock()); },
              [&] {
                return branch.elseBlock() ? jamBody(*branch.elseBlock())
                                          : Values();
              }));
}

/// The fold of the copies' lists of `count` values, as a balanced tree.
Values Jammer::foldCopies(const Fold &fold, ValueRange all, size_t count) {
  if (all.size() == count)
    return all;
  size_t half = all.size() / count / 2 * count;
  Values earlier = foldCopies(fold, all.take_front(half), count);
  return fold.apply(builder, tile->getLoc(), earlier,
                    foldCopies(fold, all.drop_front(half), count));
}

/// Scans the copies, then the team's lanes, and adds the round to the state.
void Jammer::jamPrefix(PrefixOp prefix) {
  Location loc = prefix.getLoc();
  Fold fold(prefix, prefix.getFold());
  size_t count = prefix.getNumResults();
  Values terms = gather(prefix.getTerms());
  std::vector<Values> through = {Values(ArrayRef(terms).take_front(count))};
  for (size_t i = 1; i < copies.size(); ++i)
    through.push_back(fold.apply(builder, loc, through.back(),
                                 ArrayRef(terms).slice(i * count, count)));

  Values base =
      loadState(builder, loc, prefix.getState(), prefix.getResultTypes());
  Team team(prefix);
  auto [before, total] =
      team.exchange(builder, loc, fold, through.back(), recipe);
  storeState(builder, loc, prefix.getState(),
             fold.apply(builder, loc, base, total));
  if (team.getSize() > 1)
    base = fold.apply(builder, loc, base, before);
  for (auto [i, copy] : llvm::enumerate(copies))
    copy.map(prefix.getResults(),
             i == 0 ? base : fold.apply(builder, loc, base, through[i - 1]));
}

Values Jammer::jamBody(Block &body) {
  // Between shared ops, one copy ends before the next begins. Its temporaries
  // then die early, which a CPU's few registers need.
  SmallVector<Operation *> run;
  auto flush = [&] {
    for (IRMapping &copy : copies)
      for (Operation *op : run)
        builder.clone(*op, copy);
    run.clear();
  };
  for (Operation &op : body.without_terminator()) {
    if (auto prefix = dyn_cast<PrefixOp>(op)) {
      flush();
      jamPrefix(prefix);
      continue;
    }
    if (!isa<LoopOp, scf::IfOp>(op) || variance.diverges(&op)) {
      if (isa<LoopOp>(op) && copies.size() > 1)
        op.emitRemark("not jammed: its count differs within the tile");
      run.push_back(&op);
      continue;
    }
    flush();
    if (auto loop = dyn_cast<LoopOp>(op))
      jamLoop(loop);
    else
      jamBranch(cast<scf::IfOp>(op));
  }
  flush();
  return gather(body.getTerminator()->getOperands());
}

void Jammer::run() {
  copies.emplace_back();
  for (auto [index, count] :
       llvm::zip(getAxes(tile), getFormulas(tile).indices))
    for (const IRMapping &outer : std::exchange(copies, {}))
      for (int64_t i = 0; i < count.getOffset(); ++i)
        copies.emplace_back(outer).map(
            index, IndexOp::create(builder, tile->getLoc(), i));
  Values yielded = jamBody(tile->getRegion(0).front());
  if (auto reduce = dyn_cast<ReduceOp>(tile))
    reduce.replaceAllUsesWith(
        foldCopies(Fold(reduce, reduce.getFold().value_or("")), yielded,
                   reduce.getNumResults()));
  tile->erase();
}

/// Whether a load moves along one axis with both `loop` and the tile.
static bool slides(LoopOp loop, Operation *tile) {
  return llvm::any_of(loop.getOps<LoadOp>(), [&](LoadOp load) {
    return llvm::any_of(load.getIndices(), [&](const IndexExpr &index) {
      return index.uses(loop.getIndex()) &&
             llvm::any_of(getAxes(tile),
                          [&](Value axis) { return index.uses(axis); });
    });
  });
}

static bool isTile(Operation *op) {
  auto level = op->getAttrOfType<LevelAttr>("level");
  return level && level.getValue() == Level::Registers;
}

static void unmarkStores(Operation *root) {
  root->walk([](StoreOp store) { store->removeDiscardableAttr(kTileMark); });
}

/// The copies of a tile's stores are no longer those of one round.
static void unrollAroundTiles(LoopOp loop) {
  if (loop.getUnroll() > 1)
    unmarkStores(loop);
  unrollLoop(loop);
}

LogicalResult jam(KernelOp kernel, const Recipe &recipe) {
  int64_t tiles = 0;
  for (Operation *tile :
       llvm::filter_to_vector(collect<Operation *>(kernel), isTile)) {
    // Unrolled first, a point takes all its steps before the next point, so
    // only the few loads that neighbours share are live at once.
    for (LoopOp loop : collect<LoopOp>(tile))
      if (!loop.getRoll() && slides(loop, tile))
        unrollAroundTiles(loop);
    Attribute mark = Builder(tile).getI64IntegerAttr(tiles++);
    for (StoreOp store : tile->getRegion(0).getOps<StoreOp>())
      if (!store->getDiscardableAttr(kTileMark))
        store->setDiscardableAttr(kTileMark, mark);
    Jammer(tile, recipe).run();
  }
  for (CombinerOp combiner : collect<CombinerOp>(kernel))
    combiner.erase();
  simplify(kernel);
  for (LoopOp loop : collect<LoopOp>(kernel))
    if (loop.getRoll())
      rollWindow(loop);
  simplify(kernel);
  llvm::for_each(collect<LoopOp>(kernel), unrollAroundTiles);
  auto regroup = recipe.machine.isGpu ? batchLoads : transposeSquares;
  // A square's guards are alike only until some of them are proved.
  if (!recipe.machine.isGpu) {
    simplify(kernel);
    kernel.walk([&](Block *block) { regroup(*block); });
  }
  // Only now: copies whose guards differed would not have rolled.
  pruneConditions(kernel);
  simplify(kernel);
  kernel.walk([&](Block *block) { regroup(*block); });
  unmarkStores(kernel);
  return success();
}

} // namespace dspk::compiler
