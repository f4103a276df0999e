// Each element of the scratch becomes a value that loops carry and branches
// yield, as in the usual construction of SSA form over structured control flow.

#include "passes/Passes.h"
#include "passes/Rewriting.h"

namespace dspk::compiler {

namespace {
class Promoter {
public:
  explicit Promoter(ScratchOp scratch) : scratch(scratch), builder(scratch) {}
  /// Numbers the elements that are used. Says why if they cannot be values.
  LogicalResult analyze();
  void run();

private:
  void rewrite(Block &block, Values &state);
  void rewriteAccess(Operation *access, Values &state);
  void threadThroughLoop(LoopOp loop, Values &state);
  void threadThroughBranch(scf::IfOp branch, Values &state);
  /// The places in the state that something inside `op` stores to.
  SmallVector<unsigned> getStored(Operation *op);

  ScratchOp scratch;
  OpBuilder builder;
  Type type;
  SmallVector<SmallVector<IndexExpr, 2>, 0> elements;
  /// Where each access's first part is in the state.
  DenseMap<Operation *, unsigned> places;
};
} // namespace

LogicalResult Promoter::analyze() {
  auto decline = [&](const char *why) {
    scratch.emitRemark("not promoted to registers: ") << why;
    return failure();
  };
  for (Operation *access : scratch->getUsers()) {
    if (isa<AccumulateOp>(access))
      return decline("it accumulates");
    SmallVector<IndexExpr, 2> indices = getFormulas(access).indices;
    Type accessed = isa<LoadOp>(access) ? access->getResult(0).getType()
                                        : access->getOperand(1).getType();
    if (type && type != accessed)
      return decline("it is accessed at two widths");
    type = accessed;
    ArrayRef<IndexExpr> fixed = indices;
    if (getWidth(type) != 0 &&
        (fixed.empty() || fixed.consume_back() != Atom::lane()))
      return decline("a vector does not cover its last axis");
    if (!llvm::all_of(fixed, [](auto &index) { return index.getConstant(); }))
      return decline("an index is not constant");
    size_t number = llvm::find(elements, indices) - elements.begin();
    if (number == elements.size())
      elements.push_back(indices);
    places[access] = number * scratch.getType().getParts();
  }
  return success();
}

SmallVector<unsigned> Promoter::getStored(Operation *op) {
  llvm::SetVector<unsigned> stored;
  op->walk([&](StoreOp store) {
    if (store.getArray() == scratch)
      for (unsigned part = 0; part < scratch.getType().getParts(); ++part)
        stored.insert(places[store] + part);
  });
  return llvm::to_vector(stored);
}

void Promoter::rewriteAccess(Operation *access, Values &state) {
  Location loc = access->getLoc();
  builder.setInsertionPoint(access);
  SmallVector<IndexExpr, 2> conditions = getFormulas(access).conditions;
  auto choose = [&](Value value, Value otherwise) -> Value {
    if (conditions.empty())
      return value;
    return arith::SelectOp::create(
        builder, loc, TestOp::create(builder, loc, conditions, getWidth(type)),
        value, otherwise);
  };
  auto parts = MutableArrayRef(state).slice(places[access],
                                            scratch.getType().getParts());
  if (auto store = dyn_cast<StoreOp>(access)) {
    for (auto [part, value] : llvm::zip(parts, store.getValues()))
      part = choose(value, part);
    return store.erase();
  }
  Value zero = createConstant(builder, loc, type, 0);
  replaceOp(access, llvm::map_to_vector(
                        parts, [&](Value v) { return choose(v, zero); }));
}

/// Gives `op` more results. Its regions must be changed to match.
static Operation *addResults(Operation *op, TypeRange types) {
  OperationState state(op->getLoc(), op->getName(), op->getOperands(),
                       op->getResultTypes(),
                       op->getAttrDictionary().getValue());
  state.addTypes(types);
  for (Region &region : op->getRegions())
    state.addRegion()->takeBody(region);
  Operation *longer = OpBuilder(op).create(state);
  replaceOp(op, longer->getResults().drop_back(types.size()));
  return longer;
}

static void yieldMore(Block &block, ArrayRef<unsigned> stored,
                      const Values &state) {
  Operation *yield = block.getTerminator();
  for (unsigned place : stored)
    yield->insertOperands(yield->getNumOperands(), state[place]);
}

static void takeResults(Operation *op, Type type, ArrayRef<unsigned> stored,
                        Values &state) {
  if (stored.empty())
    return;
  op = addResults(op, SmallVector<Type>(stored.size(), type));
  for (auto [place, result] :
       llvm::zip(stored, op->getResults().take_back(stored.size())))
    state[place] = result;
}

void Promoter::threadThroughLoop(LoopOp loop, Values &state) {
  SmallVector<unsigned> stored = getStored(loop);
  Values inside = state;
  for (unsigned place : stored) {
    loop->insertOperands(loop.getInitial().size(), state[place]);
    inside[place] = loop.getBody()->addArgument(type, loop.getLoc());
  }
  rewrite(*loop.getBody(), inside);
  yieldMore(*loop.getBody(), stored, inside);
  takeResults(loop, type, stored, state);
}

void Promoter::threadThroughBranch(scf::IfOp branch, Values &state) {
  SmallVector<unsigned> stored = getStored(branch);
  if (!stored.empty() && !branch.elseBlock()) {
    builder.createBlock(&branch.getElseRegion());
    scf::YieldOp::create(builder, branch.getLoc());
  }
  for (Region &region : branch->getRegions())
    for (Block &block : region) {
      Values inside = state;
      rewrite(block, inside);
      yieldMore(block, stored, inside);
    }
  takeResults(branch, type, stored, state);
}

void Promoter::rewrite(Block &block, Values &state) {
  for (Operation &op : llvm::make_early_inc_range(block)) {
    if (getAccessedArray(&op) == scratch)
      rewriteAccess(&op, state);
    else if (auto loop = dyn_cast<LoopOp>(op))
      threadThroughLoop(loop, state);
    else if (auto branch = dyn_cast<scf::IfOp>(op))
      threadThroughBranch(branch, state);
  }
}

void Promoter::run() {
  if (type) {
    Values state(elements.size() * scratch.getType().getParts(),
                 createConstant(builder, scratch.getLoc(), type, 0));
    rewrite(*scratch->getBlock(), state);
  }
  scratch.erase();
}

LogicalResult promote(KernelOp kernel, const Recipe &) {
  if (!collect<ParallelOp>(kernel).empty())
    return kernel.emitOpError("is not mapped");
  for (ScratchOp scratch : collect<ScratchOp>(kernel))
    if (Promoter promoter(scratch); !scratch.getOffset() &&
                                    !scratch.getWorkspace() &&
                                    succeeded(promoter.analyze()))
      promoter.run();
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
