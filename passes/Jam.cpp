// A register tile becomes one copy of its body for each point. The copies share
// every loop and branch that they would take alike, so that their equal loads
// meet in one block and merge.

#include "passes/Accesses.h"
#include "passes/Loops.h"
#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/Variance.h"

namespace dspk::compiler {

namespace {
class Jammer {
public:
  explicit Jammer(ParallelOp tile)
      : tile(tile), variance(tile), builder(tile) {}
  void run();

private:
  /// Each copy's version of `values`, copy after copy.
  Values gather(ValueRange values);
  /// The converse.
  void scatter(ValueRange values, ValueRange all);
  Values jamBody(Block &body);
  void jamLoop(LoopOp loop);
  void jamBranch(scf::IfOp branch);

  ParallelOp tile;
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
       llvm::zip(tile.getBody()->getArguments(), tile.getIndices()))
    for (const IRMapping &outer : std::exchange(copies, {}))
      for (int64_t i = 0; i < count.getOffset(); ++i)
        copies.emplace_back(outer).map(
            index, IndexOp::create(builder, tile.getLoc(), i));
  jamBody(*tile.getBody());
  tile.erase();
}

/// Whether a load moves along one axis with both `loop` and the tile.
static bool slides(LoopOp loop, ParallelOp tile) {
  return llvm::any_of(loop.getOps<LoadOp>(), [&](LoadOp load) {
    return llvm::any_of(load.getIndices(), [&](const IndexExpr &index) {
      return index.uses(loop.getIndex()) &&
             llvm::any_of(tile.getBody()->getArguments(),
                          [&](Value axis) { return index.uses(axis); });
    });
  });
}

LogicalResult jam(KernelOp kernel, const Recipe &recipe) {
  for (ParallelOp tile : collectLevel(kernel, Level::Registers)) {
    // Unrolled first, a point takes all its steps before the next point, so
    // only the few loads that neighbours share are live at once.
    for (LoopOp loop : collect<LoopOp>(tile))
      if (!loop.getRoll() && slides(loop, tile))
        unrollLoop(loop);
    Jammer(tile).run();
  }
  simplify(kernel);
  for (LoopOp loop : collect<LoopOp>(kernel))
    if (loop.getRoll())
      rollWindow(loop);
  simplify(kernel);
  for (LoopOp loop : collect<LoopOp>(kernel))
    unrollLoop(loop);
  // Only now: copies whose guards differed would not have rolled.
  pruneConditions(kernel);
  simplify(kernel);
  auto regroup = recipe.machine.isGpu ? batchLoads : transposeSquares;
  kernel.walk([&](Block *block) { regroup(*block); });
  return success();
}

} // namespace dspk::compiler
