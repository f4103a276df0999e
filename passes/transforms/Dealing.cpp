#include "passes/transforms/Dealing.h"

#include "passes/analysis/Ranges.h"
#include "passes/math/TypeConversions.h"

namespace dspk::compiler {

static Value createTakesPart(OpBuilder &builder, Operation *op,
                             const Team *members, const Schedule &schedule) {
  return TestOp::create(
      builder, op->getLoc(),
      lessThan(members ? members->getMember() : 0, countMembers(op, schedule)));
}

static IndexExpr atLeastZero(const IndexExpr &count) {
  return isProvable(count) ? count : max(count, 0);
}

namespace {
class TeamDealer {
public:
  TeamDealer(ParallelOp team, const Team *members, const Schedule &schedule);
  Operation *run(Value takesPart);

private:
  struct Axis {
    Value index;
    IndexExpr count;
    AxisSchedule schedule;
    IndexExpr lane, round;
  };

  void enterRounds(Axis &axis, const IndexExpr &count);
  void addRound(bool isFull);
  void lowerScan(ScanOp scan, ScanOp original, ArrayRef<IndexExpr> runs);

  ParallelOp team;
  OpBuilder builder;
  Location loc;
  std::vector<Axis> axes;
  bool scans;
  /// The scratch in which each scan keeps the fold of the earlier rounds.
  DenseMap<Operation *, Values> states;
};
} // namespace

TeamDealer::TeamDealer(ParallelOp team, const Team *members,
                       const Schedule &schedule)
    : team(team), builder(team), loc(team.getLoc()),
      scans(!team.getOps<ScanOp>().empty()) {
  for (auto [index, count] : llvm::zip(getAxes(team), team.getIndices()))
    axes.push_back({index, count, schedule.get(getName(index))});
  llvm::stable_sort(axes, [&](const Axis &a, const Axis &b) {
    return schedule.find(a.schedule.name) < schedule.find(b.schedule.name);
  });
  int64_t inner = 1, all = countMembers(team, schedule);
  for (Axis &axis : llvm::reverse(axes)) {
    if (axis.schedule.lanes == 1)
      continue;
    axis.lane = floorDiv(members->getMember(), inner);
    inner *= axis.schedule.lanes;
    if (inner < all || all < members->getSize())
      axis.lane = mod(axis.lane, axis.schedule.lanes);
  }
}

void TeamDealer::enterRounds(Axis &axis, const IndexExpr &count) {
  auto rounds =
      LoopOp::create(builder, loc, axis.schedule.name, count, ValueRange());
  rounds.setUnroll(axis.schedule.unroll);
  axis.round = Atom(rounds.getIndex());
  builder.setInsertionPoint(rounds.getYield());
}

void TeamDealer::lowerScan(ScanOp scan, ScanOp original,
                           ArrayRef<IndexExpr> runs) {
  builder.setInsertionPoint(scan);
  Fold fold(scan, scan.getFold().value_or(""));
  Value counts = TestOp::create(builder, loc, runs);
  Values terms =
      createSelects(builder, loc, counts, scan.getTerms(),
                    fold.getIdentity(builder, loc, scan.getResultTypes()));
  const Values &state = states[original];
  if (axes.front().schedule.getBlockSize() > 1)
    return replaceOp(scan, PrefixOp::create(builder, scan.getLoc(),
                                            scan.getResultTypes(), terms, state,
                                            fold.getName())
                               .getResults());
  Values before = loadState(builder, loc, state, scan.getResultTypes());
  storeState(builder, loc, state, fold.apply(builder, loc, before, terms));
  replaceOp(scan, before);
}

/// Iterations beyond the end, or outside `where`, compute and touch nothing.
void TeamDealer::addRound(bool isFull) {
  OpBuilder::InsertionGuard guard(builder);
  SmallVector<StringRef> names;
  SmallVector<IndexExpr> hasWork, tiles, vectors;
  for (const Axis &axis : axes) {
    names.push_back(axis.schedule.name);
    hasWork.push_back(lessThan(
        axis.schedule.locate(axis.round, axis.lane, IndexExpr(), IndexExpr()),
        axis.count));
    tiles.emplace_back(axis.schedule.tile);
    vectors.emplace_back(axis.schedule.vector);
  }
  // Every lane must reach a scan.
  if (!scans)
    builder.setInsertionPoint(
        scf::IfOp::create(builder, loc, TestOp::create(builder, loc, hasWork))
            .thenYield());
  SmallVector<IndexExpr> registers =
      enterParallel(builder, loc, Level::Registers, names, tiles);
  SmallVector<IndexExpr> elements =
      enterParallel(builder, loc, Level::Vector, names, vectors);

  IRMapping mapping;
  SmallVector<IndexExpr> runs;
  for (auto [axis, reg, element] : llvm::zip(axes, registers, elements)) {
    IndexExpr index = axis.schedule.locate(axis.round, axis.lane, reg, element);
    mapping.map(axis.index, IndexOp::create(builder, loc, index));
    if (!isFull)
      runs.push_back(lessThan(index, axis.count));
  }
  for (const IndexExpr &condition : getWhere(team))
    runs.push_back(condition.remap(mapping));
  cloneBody(builder, *team.getBody(), mapping);

  Block *body = builder.getBlock();
  body->walk([&](Operation *op) {
    confineCount(op, runs);
    Value array = getAccessedArray(op);
    if (array && !(array.getDefiningOp() &&
                   body->findAncestorOpInBlock(*array.getDefiningOp())))
      addConditions(op, runs);
  });
  for (ScanOp scan : team.getOps<ScanOp>())
    lowerScan(cast<ScanOp>(mapping.lookup(scan.getOperation())), scan, runs);
}

Operation *TeamDealer::run(Value takesPart) {
  auto branch = scf::IfOp::create(builder, loc, takesPart);
  builder.setInsertionPoint(branch.thenYield());
  for (ScanOp scan : team.getOps<ScanOp>()) {
    Values &state = states[scan];
    for (Type type : scan.getResultTypes())
      state.push_back(ScratchOp::create(builder, loc, getStoredType(type),
                                        false, ArrayRef<int64_t>()));
    storeState(builder, loc, state,
               Fold(scan, scan.getFold().value_or(""))
                   .getIdentity(builder, loc, scan.getResultTypes()));
  }

  if (!scans) {
    for (Axis &axis : axes)
      enterRounds(axis, ceilDiv(axis.count, axis.schedule.getBlockSize()));
    addRound(/*isFull=*/false);
  } else {
    // Lanes cannot choose between versions of a scan, so partition could not
    // spare the full rounds their guards.
    Axis &axis = axes.front();
    int64_t size = axis.schedule.getBlockSize();
    IndexExpr full =
        floorDiv(size == 1 ? axis.count : atLeastZero(axis.count), size);
    enterRounds(axis, full);
    addRound(/*isFull=*/true);
    if (size > 1) {
      builder.setInsertionPoint(branch.thenYield());
      Value isPartial =
          TestOp::create(builder, loc, lessThan(full * size, axis.count));
      builder.setInsertionPoint(
          scf::IfOp::create(builder, loc, isPartial).thenYield());
      axis.round = full;
      addRound(/*isFull=*/false);
    }
  }
  team.erase();
  return branch;
}

Operation *dealTeam(ParallelOp team, const Team *members,
                    const Schedule &schedule) {
  OpBuilder builder(team);
  return TeamDealer(team, members, schedule)
      .run(createTakesPart(builder, team, members, schedule));
}

/// The share of one of all the workers of a reduction.
static Values foldShare(OpBuilder &builder, LoopOp loop, const Fold &fold,
                        const AxisSchedule &axis, const IndexExpr &worker) {
  Values held = fold.getIdentity(builder, loop.getLoc(), loop.getResultTypes());
  int64_t workers = axis.getBlockSize();
  IndexExpr count = atLeastZero(loop.getCount());
  if (!fold.commutes()) {
    IndexExpr share = ceilDiv(count, workers);
    return cloneRange(builder, loop, worker * share, 1,
                      min(share, count - worker * share), held)
        .getResults();
  }
  // A single round needs no loop.
  if (axis.tile == 1 && count.getConstant().value_or(INT64_MAX) > workers)
    return cloneStrided(builder, loop, worker, workers, held).getResults();

  // A tile's workers share a loop only if they have the same count.
  IndexExpr common = floorDiv(count, workers), last = common * workers + worker;
  held = cloneRange(builder, loop, worker, workers, common, held).getResults();
  return createIf(builder, loop.getLoc(),
                  TestOp::create(builder, loop.getLoc(), lessThan(last, count)),
                  held,
                  [&] { return cloneIteration(builder, loop, last, held); });
}

Operation *dealReduction(LoopOp loop, const Team *members,
                         const Recipe &recipe) {
  OpBuilder builder(loop);
  Location loc = loop.getLoc();
  Fold fold(loop, loop.getFold().value_or(""));
  AxisSchedule axis = recipe.schedule.get(getName(loop.getIndex()));
  axis.spread = fold.commutes();

  auto foldOver = [&](Level level, int64_t count,
                      function_ref<Values(const IndexExpr &)> fill) -> Values {
    if (count == 1)
      return fill(0);
    auto reduce = ReduceOp::create(builder, loc, loop.getResultTypes(),
                                   fold.getName(), level, axis.name, count);
    OpBuilder::InsertionGuard guard(builder);
    builder.setInsertionPointToStart(reduce.getBody());
    reduce.getBody()->getTerminator()->setOperands(
        fill(Atom(getAxes(reduce).front())));
    return reduce.getResults();
  };
  IndexExpr lane = axis.lanes > 1 ? members->getMember() : 0;
  Value takesPart = createTakesPart(builder, loop, members, recipe.schedule);
  Values total = createIf(
      builder, loc, takesPart,
      fold.getIdentity(builder, loc, loop.getResultTypes()), [&] {
        return foldOver(Level::Registers, axis.tile, [&](const IndexExpr &reg) {
          return foldOver(
              Level::Vector, axis.vector, [&](const IndexExpr &element) {
                return foldShare(builder, loop, fold, axis,
                                 axis.locate(IndexExpr(), lane, reg, element));
              });
        });
      });
  Operation *branch = total.front().getDefiningOp();
  if (members)
    total = members->fold(builder, loc, fold, total, recipe);
  replaceOp(loop, fold.apply(builder, loc, loop.getInitial(), total));
  return branch;
}

} // namespace dspk::compiler
