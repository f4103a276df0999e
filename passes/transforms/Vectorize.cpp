// The vector's index becomes `lane` in the formulas, so an access keeps its
// form, and flatten later reads off whether it is contiguous. Control flow that
// differs between lanes runs for all of them, under conditions that are added
// to every access inside.

#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"
#include "passes/analysis/Variance.h"
#include "passes/transforms/Fold.h"
#include "passes/transforms/IndexArithmetic.h"

namespace dspk::compiler {

using vector::CombiningKind;

namespace {
class Vectorizer {
public:
  explicit Vectorizer(Operation *scope)
      : scope(scope), variance(scope), builder(scope),
        width(getFormulas(scope).indices.front().getOffset()) {}
  void run();

private:
  using Conditions = SmallVector<IndexExpr>;

  Value getVector(Value value) {
    return broadcast(builder, mapping.lookupOrDefault(value), width);
  }
  /// `values`, each as wide as the value of `like` in its place will be.
  Values getLike(ValueRange values, ValueRange like);
  SmallVector<Type> getTypes(ValueRange values) const;
  Formulas getWidened(Operation *op) const;

  Values widenBody(Block &body, ValueRange like);
  void widen(Operation &op);
  void widenAccess(Operation &op);
  void widenLoop(LoopOp loop);
  void widenTile(Operation &tile);
  void widenPrefix(PrefixOp prefix);
  void widenBranch(scf::IfOp branch);
  Values runMasked(Location loc, const Conditions &conditions,
                   ValueRange otherwise, function_ref<Values()> fill);
  IndexExpr getExtreme(Location loc, const IndexExpr &count, Side side);

  Operation *scope;
  Variance variance;
  OpBuilder builder;
  int64_t width;
  IRMapping mapping;
  /// What holds in the lanes that are running.
  Conditions mask;
};
} // namespace

Values Vectorizer::getLike(ValueRange values, ValueRange like) {
  Values result;
  for (auto [value, model] : llvm::zip(values, like))
    result.push_back(variance.varies(model) ? getVector(value)
                                            : mapping.lookupOrDefault(value));
  return result;
}

SmallVector<Type> Vectorizer::getTypes(ValueRange values) const {
  return llvm::map_to_vector(values, [&](Value value) {
    return withWidth(value.getType(), variance.varies(value) ? width : 0);
  });
}

Formulas Vectorizer::getWidened(Operation *op) const {
  return getFormulasAsWritten(op).map(
      [&](const IndexExpr &expr) { return expr.remap(mapping); });
}

Values Vectorizer::widenBody(Block &body, ValueRange like) {
  for (Operation &op : body.without_terminator())
    widen(op);
  return getLike(body.getTerminator()->getOperands(), like);
}

void Vectorizer::widenAccess(Operation &op) {
  Value original = getAccessedArray(&op);
  Value array = mapping.lookupOrDefault(original);
  Formulas formulas = getWidened(&op);
  if (variance.varies(original))
    formulas.indices.emplace_back(Atom::lane());
  for (const IndexExpr &condition : mask)
    addCondition(formulas.conditions, condition);
  if (isWrite(&op)) {
    Values operands = {array};
    for (Value value : getPlainOperands(&op).drop_front())
      operands.push_back(getVector(value));
    Operation *wide = builder.clone(op, mapping);
    wide->setOperands(0, operands.size(), operands);
    setFormulas(wide, formulas);
  } else {
    auto wide = LoadOp::create(builder, op.getLoc(), array, formulas, width);
    wide.setLive(isLive(&op));
    mapping.map(op.getResults(), wide.getResults());
  }
}

/// Runs `fill` for the lanes where `conditions` hold, if there are any. The
/// other lanes give `otherwise`.
Values Vectorizer::runMasked(Location loc, const Conditions &conditions,
                             ValueRange otherwise,
                             function_ref<Values()> fill) {
  Conditions outer = mask;
  for (const IndexExpr &condition : conditions)
    addCondition(mask, condition);
  Value active = TestOp::create(builder, loc, mask, width);
  // Besides saving time, this lets uniform loads inside go unmasked.
  Value any =
      vector::ReductionOp::create(builder, loc, CombiningKind::OR, active);
  Values results = createIf(builder, loc, any, otherwise, [&] {
    return createSelects(builder, loc, active, fill(), otherwise);
  });
  mask = outer;
  return results;
}

void Vectorizer::widenBranch(scf::IfOp branch) {
  Location loc = branch.getLoc();
  ValueRange results = branch.getResults();
  Value condition = mapping.lookupOrDefault(branch.getCondition());
  auto then = [&] { return widenBody(*branch.thenBlock(), results); };
  auto otherwise = [&] {
    return branch.elseBlock() ? widenBody(*branch.elseBlock(), results)
                              : Values();
  };
  if (!variance.diverges(branch)) {
    mapping.map(results, createIfElse(builder, loc, condition,
                                      getTypes(results), then, otherwise));
    return;
  }
  Values values = llvm::map_to_vector(getTypes(results), [&](Type type) {
    return createConstant(builder, loc, type, 0);
  });
  IndexExpr taken = Atom(condition);
  // A test's own conditions show flatten when all lanes pass.
  auto test = condition.getDefiningOp<TestOp>();
  values = runMasked(
      loc, test ? Conditions(test.getConditions()) : Conditions{taken - 1},
      values, then);
  if (branch.elseBlock())
    values = runMasked(loc, {taken * -1}, values, otherwise);
  mapping.map(results, values);
}

/// At most the smallest, or at least the largest, of the lanes' counts.
IndexExpr Vectorizer::getExtreme(Location loc, const IndexExpr &count,
                                 Side side) {
  // Terms are bounded one by one, so several that cancel would give a loose
  // bound.
  bool isTight =
      llvm::count_if(count.getTerms(), [](const IndexExpr::Term &term) {
        return variesByLane(term.atom);
      }) <= 1;
  if (std::optional<IndexExpr> bound = getLaneBound(count, side, width);
      bound && isTight)
    return *bound;
  return Atom(vector::ReductionOp::create(
      builder, loc,
      side == Side::Lower ? CombiningKind::MINSI : CombiningKind::MAXSI,
      IndexOp::create(builder, loc, count, width)));
}

void Vectorizer::widenLoop(LoopOp loop) {
  Location loc = loop.getLoc();
  StringRef name = getName(loop.getIndex());
  auto iterate = [&](const IndexExpr &index, ValueRange carried) {
    mapping.map(loop.getIndex(), IndexOp::create(builder, loc, index));
    mapping.map(loop.getCarried(), carried);
    return widenBody(*loop.getBody(), loop.getResults());
  };
  IndexExpr count = getWidened(loop).indices.front();
  bool diverges = variance.diverges(loop);
  IndexExpr common =
      diverges ? max(getExtreme(loc, count, Side::Lower), 0) : count;
  Values initial = getLike(loop.getInitial(), loop.getResults());
  // Idle lanes would never clear their flags.
  for (int64_t flag : loop.getFlags().value_or(ArrayRef<int64_t>()))
    if (variance.varies(loop.getResult(flag)))
      initial[flag] =
          arith::AndIOp::create(builder, loc, initial[flag],
                                TestOp::create(builder, loc, mask, width));
  LoopOp wide = createLoop(builder, loc, name, common, initial, iterate);
  wide.inheritMeaning(loop);
  wide.setUnroll(loop.getUnroll());
  wide.setRoll(loop.getRoll());
  if (diverges) {
    // The iterations that only some lanes have. Idle lanes count none.
    if (!mask.empty())
      count = count * Atom(TestOp::create(builder, loc, mask, width));
    wide = createLoop(
        builder, loc, name, getExtreme(loc, count, Side::Upper) - common,
        wide.getResults(), [&](const IndexExpr &index, ValueRange carried) {
          return runMasked(loc, {lessThan(common + index, count)}, carried,
                           [&] { return iterate(common + index, carried); });
        });
    wide.setFlagsAttr(loop.getFlagsAttr());
  }
  mapping.map(loop.getResults(), wide.getResults());
}

/// The register tile of a team or a reduction inside the vector.
void Vectorizer::widenTile(Operation &tile) {
  Operation *wide = builder.cloneWithoutRegions(tile, mapping);
  for (auto [result, type] :
       llvm::zip(wide->getResults(), getTypes(tile.getResults())))
    result.setType(type);
  OpBuilder::InsertionGuard guard(builder);
  Block &body = tile.getRegion(0).front();
  Block *wideBody = builder.createBlock(&wide->getRegion(0));
  for (Value index : body.getArguments())
    mapping.map(index, wideBody->addArgument(index.getType(), index.getLoc()));
  YieldOp::create(builder, tile.getLoc(), widenBody(body, tile.getResults()));
}

/// Scans the lanes, and leaves their total to the levels outside.
void Vectorizer::widenPrefix(PrefixOp prefix) {
  Location loc = prefix.getLoc();
  Fold fold(prefix, prefix.getFold());
  Values through = fold.scanLanes(
      builder, loc, llvm::map_to_vector(prefix.getTerms(), [&](Value v) {
        return getVector(v);
      }));
  Values total = llvm::map_to_vector(through, [&](Value v) -> Value {
    return vector::ExtractOp::create(builder, loc, v, width - 1);
  });
  auto outer = PrefixOp::create(builder, loc, prefix.getResultTypes(), total,
                                prefix.getState(), fold.getName());
  Values base = llvm::map_to_vector(outer.getResults(), [&](Value v) {
    return broadcast(builder, v, width);
  });
  mapping.map(prefix.getResults(),
              fold.apply(builder, loc, base,
                         fold.shiftLanes(builder, loc, through, 1)));
}

void Vectorizer::widen(Operation &op) {
  if (auto loop = dyn_cast<LoopOp>(op))
    return widenLoop(loop);
  if (auto branch = dyn_cast<scf::IfOp>(op))
    return widenBranch(branch);
  if (isa<ParallelOp, ReduceOp>(op))
    return widenTile(op);
  if (auto prefix = dyn_cast<PrefixOp>(op))
    return widenPrefix(prefix);
  if (!isWrite(&op) && !variance.anyVaries(op.getResults())) {
    builder.clone(op, mapping);
  } else if (getAccessedArray(&op)) {
    widenAccess(op);
  } else if (auto scratch = dyn_cast<ScratchOp>(op)) {
    SmallVector<IndexExpr, 2> shape = scratch.getIndices();
    shape.emplace_back(width);
    mapping.map(scratch.getResult(),
                createScratchLike(builder, scratch, shape).getResult());
  } else if (isa<IndexOp, TestOp>(op)) {
    Operation *wide = builder.clone(op, mapping);
    wide->getResult(0).setType(getTypes(op.getResults()).front());
  } else {
    Values operands = llvm::map_to_vector(
        op.getOperands(), [&](Value v) { return getVector(v); });
    Operation *wide = builder.clone(op, mapping);
    wide->setOperands(operands);
    for (auto [result, type] :
         llvm::zip(wide->getResults(), getTypes(op.getResults())))
      result.setType(type);
  }
}

void Vectorizer::run() {
  Location loc = scope->getLoc();
  Block &body = scope->getRegion(0).front();
  mapping.map(body.getArgument(0),
              IndexOp::create(builder, loc, Atom::lane(), width));
  widenBody(body, {});
  if (auto reduce = dyn_cast<ReduceOp>(scope))
    reduce.replaceAllUsesWith(
        Fold(reduce, reduce.getFold().value_or(""))
            .reduceLanes(
                builder, loc,
                llvm::map_to_vector(body.getTerminator()->getOperands(),
                                    [&](Value v) { return getVector(v); })));
  scope->erase();
}

LogicalResult vectorize(KernelOp kernel, const Recipe &) {
  bool found = false;
  kernel.walk([&](Operation *op) {
    auto level = op->getAttrOfType<LevelAttr>("level");
    if (level && level.getValue() == Level::Vector) {
      Vectorizer(op).run();
      found = true;
    }
  });
  if (!found)
    kernel.emitRemark("not vectorized: no axis has a vector");
  simplify(kernel);
  return success();
}

} // namespace dspk::compiler
