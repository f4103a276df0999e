#include "passes/transforms/Reductions.h"

#include "passes/math/GenericOps.h"
#include "passes/transforms/Fold.h"
#include "passes/transforms/Smallest.h"

namespace dspk::compiler {

LogicalResult checkFoldTypes(KernelOp kernel) {
  WalkResult result = kernel.walk([](Operation *op) -> WalkResult {
    auto fold = op->getAttrOfType<StringAttr>("fold");
    if (!fold || isa<CombineOp>(op))
      return WalkResult::advance();
    if (isa<LoopOp>(op) || fold.strref().starts_with("combiner"))
      return op->emitOpError("is already scheduled");
    TypeRange terms =
        isa<ReduceOp>(op)
            ? TypeRange(op->getRegion(0).front().back().getOperands())
            : TypeRange(op->getResults());
    for (Type type : terms)
      if (fold != "add" && (type.isUnsignedInteger() || type.isIndex()))
        return op->emitOpError("folds floats and signed integers; cast first");
    return WalkResult::advance();
  });
  return failure(result.wasInterrupted());
}

/// An empty combiner of `types`, with `builder` in its body.
static CombinerOp addCombiner(OpBuilder &builder, Operation *user,
                              TypeRange types, bool commutative) {
  auto kernel = user->getParentOfType<KernelOp>();
  builder.setInsertionPointToStart(kernel.getBody());
  size_t number = llvm::range_size(kernel.getOps<CombinerOp>());
  auto combiner =
      CombinerOp::create(builder, user->getLoc(),
                         "combiner" + std::to_string(number), commutative);
  Block *body = builder.createBlock(&combiner.getRegion());
  for (int side = 0; side < 2; ++side)
    for (Type type : types)
      body->addArgument(type, user->getLoc());
  return combiner;
}

static bool isConstant(Value value) {
  Operation *op = value.getDefiningOp();
  return op && isArithmetic(op) && llvm::all_of(op->getOperands(), isConstant);
}

/// Moves the combiner region of `op` to the kernel, and gives its name.
template <typename OpT>
static FailureOr<StringRef> outline(OpT op, ValueRange identity) {
  if (std::optional<StringRef> fold = op.getFold())
    return *fold;
  Block &body = op.getCombiner().front();
  Values outside = identity;
  for (Operation &nested : body) {
    if (!isArithmetic(&nested) && !isa<YieldOp>(nested))
      return nested.emitOpError("cannot stand in a combiner, which only "
                                "computes; choose with arith.select");
    for (Value operand : nested.getOperands())
      if (operand.getParentBlock() != &body)
        outside.push_back(operand);
  }
  if (!llvm::all_of(outside, isConstant))
    return op.emitOpError("has an identity, or a combiner, that uses a value "
                          "from outside which is no constant");

  OpBuilder builder(op);
  CombinerOp combiner =
      addCombiner(builder, op, identity.getTypes(), op.getCommutative());
  IRMapping mapping;
  for (Value value : outside)
    cloneSlice(builder, value, isConstant, mapping);
  mapping.map(body.getArguments(), combiner.getBody()->getArguments());
  Values results = cloneBody(builder, body, mapping);
  for (Value value : identity)
    results.push_back(mapping.lookup(value));
  YieldOp::create(builder, op.getLoc(), results);
  return combiner.getFold();
}

/// The combiner of a value and its index that keeps the extreme, and of equal
/// ones the lower index. The identity's -1 is the highest, taken as unsigned.
static StringRef addSelector(ReduceOp reduce, bool largest) {
  OpBuilder builder(reduce);
  Location loc = reduce.getLoc();
  Type type = reduce.getBody()->back().getOperand(0).getType(),
       index = builder.getIndexType();
  CombinerOp combiner =
      addCombiner(builder, reduce, {type, index}, /*commutative=*/true);
  ValueRange held = combiner.getBody()->getArguments().take_front(2),
             next = combiner.getBody()->getArguments().take_back(2);
  Value beats = createComparison(
      builder, loc, largest ? Order::Greater : Order::Less, next[0], held[0]);
  Value ties = createComparison(builder, loc, Order::Equal, next[0], held[0]);
  Value lower = createComparison(builder, loc, Order::Less, next[1], held[1],
                                 /*isUnsigned=*/true);
  Value wins = arith::OrIOp::create(
      builder, loc, beats, arith::AndIOp::create(builder, loc, ties, lower));
  Values results = createSelects(builder, loc, wins, next, held);
  results.push_back(Fold(reduce, largest ? "max" : "min")
                        .getIdentity(builder, loc, type)
                        .front());
  results.push_back(createInteger(builder, loc, index, -1));
  YieldOp::create(builder, loc, results);
  return combiner.getFold();
}

/// A loop for each axis.
static void lowerToLoops(ReduceOp reduce, const Fold &fold) {
  OpBuilder builder(reduce);
  Location loc = reduce.getLoc();
  Block *body = reduce.getBody();
  IRMapping mapping;
  auto addTerm = [&](ValueRange held) {
    Values terms = cloneBody(builder, *body, mapping);
    if (terms.size() < held.size())
      terms.push_back(mapping.lookup(body->getArgument(0)));
    return fold.apply(builder, loc, held, terms);
  };
  std::function<Values(unsigned, ValueRange)> nest =
      [&](unsigned axis, ValueRange held) -> Values {
    if (axis == body->getNumArguments()) {
      SmallVector<IndexExpr> where = getWhere(reduce);
      if (where.empty())
        return addTerm(held);
      for (IndexExpr &condition : where)
        condition = condition.remap(mapping);
      return createIf(builder, loc, TestOp::create(builder, loc, where), held,
                      [&] { return addTerm(held); });
    }
    Value index = body->getArgument(axis);
    LoopOp loop =
        createLoop(builder, loc, getName(index), reduce.getIndices()[axis],
                   held, [&](const IndexExpr &i, ValueRange carried) {
                     mapping.map(index, i.getValue());
                     return nest(axis + 1, carried);
                   });
    loop.setFold(fold.getName());
    return loop.getResults();
  };
  replaceOp(reduce,
            nest(0, fold.getIdentity(builder, loc, reduce.getResultTypes())));
}

static LogicalResult lowerReduction(ReduceOp reduce, const Schedule &schedule) {
  FailureOr<StringRef> fold = outline(reduce, getPlainOperands(reduce));
  if (failed(fold))
    return failure();
  if (reduce.getFold() && !isSimpleFold(*fold))
    fold = addSelector(reduce, *fold == "argmax");
  if (reduce.getFold() == "smallest")
    return lowerSmallest(
        reduce,
        schedule.get(getName(reduce.getBody()->getArgument(0))).getBlockSize(),
        *fold);
  lowerToLoops(reduce, Fold(reduce, *fold));
  return success();
}

static LogicalResult lowerScan(ScanOp scan) {
  if (!isTeam(scan->getParentOp()) || scan->getBlock()->getNumArguments() != 1)
    return scan.emitOpError("must stand directly in a team of one axis: a "
                            "dspk.parallel inside another");
  FailureOr<StringRef> fold =
      outline(scan, scan.getInputs().drop_front(scan.getNumResults()));
  if (failed(fold))
    return failure();
  OpBuilder builder(scan);
  Values results = ScanOp::create(builder, scan.getLoc(), scan.getResultTypes(),
                                  scan.getTerms(), builder.getStringAttr(*fold),
                                  /*commutative=*/false, /*exclusive=*/true)
                       .getResults();
  if (!scan.getExclusive())
    results = Fold(scan, *fold)
                  .apply(builder, scan.getLoc(), results, scan.getTerms());
  replaceOp(scan, results);
  return success();
}

LogicalResult lowerFolds(KernelOp kernel, const Recipe &recipe) {
  for (ScanOp scan : collect<ScanOp>(kernel))
    if (failed(lowerScan(scan)))
      return failure();
  for (ReduceOp reduce : collect<ReduceOp>(kernel))
    if (failed(lowerReduction(reduce, recipe.schedule)))
      return failure();
  return success();
}

} // namespace dspk::compiler
