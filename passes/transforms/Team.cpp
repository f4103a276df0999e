#include "passes/transforms/Team.h"

#include "passes/math/TypeConversions.h"

namespace dspk::compiler {

/// The subgroups' results that a thread reads without a loop. More only
/// lengthens the code of variants that have no subgroups to count on.
static constexpr int64_t kUnrolledGroups = 8;

bool isDealable(Operation *op) {
  auto loop = dyn_cast<LoopOp>(op);
  if (!loop)
    return isTeam(op);
  return loop.getFold() &&
         llvm::all_of(collect<StoreOp>(loop), [&](StoreOp store) {
           Operation *scratch = store.getArray().getDefiningOp();
           return scratch && loop->isAncestor(scratch);
         });
}

bool isDealt(Operation *op, const Schedule &schedule) {
  return isTeam(op) ||
         (isDealable(op) &&
          schedule.get(getName(getAxes(op).front())).getBlockSize() > 1);
}

ValueRange getAxes(Operation *op) {
  return op->getRegion(0).getArguments().take_front(
      op->getAttrOfType<ArrayAttr>("names").size());
}

int64_t countMembers(Operation *op, const Schedule &schedule) {
  int64_t members = 1;
  for (Value index : getAxes(op))
    members = std::min<int64_t>(members * schedule.get(getName(index)).lanes,
                                INT32_MAX);
  return members;
}

int64_t getTeamSize(ParallelOp parallel, const Schedule &schedule) {
  int64_t size = 1;
  parallel.walk([&](Operation *op) {
    if (isDealable(op))
      size = std::max(size, countMembers(op, schedule));
  });
  return size;
}

Values loadState(OpBuilder &builder, Location loc, ValueRange state,
                 TypeRange types) {
  Values values;
  for (auto [scratch, type] : llvm::zip(state, types)) {
    Value stored =
        LoadOp::create(builder, loc, scratch, Formulas()).getResult(0);
    values.push_back(createCast(builder, loc, stored, stored.getType(), type));
  }
  return values;
}

void storeState(OpBuilder &builder, Location loc, ValueRange state,
                ValueRange values) {
  for (auto [scratch, value] : llvm::zip(state, values))
    StoreOp::create(builder, loc,
                    createCast(builder, loc, value, value.getType(),
                               getStoredType(value.getType())),
                    scratch, Formulas());
}

Team::Team(Operation *op) {
  do
    op = lanes = op->getParentOfType<ParallelOp>();
  while (lanes && lanes.getLevel() != Level::Lanes);
  ValueRange axes = lanes ? getAxes(lanes) : ValueRange();
  if (axes.empty() || getName(axes.back()) != kMemberAxis)
    return;
  size = lanes.getIndices().back().getOffset();
  member = Atom(axes.back());
  place = axes.drop_back();
}

ScratchOp Team::share(Location loc, Type element, bool complex,
                      ArrayRef<IndexExpr> shape, bool workspace) const {
  SmallVector<IndexExpr> full;
  for (Value axis : place)
    full.push_back(getIterationCount(axis).value_or(1));
  llvm::append_range(full, shape);
  auto builder =
      OpBuilder::atBlockBegin(lanes->getParentOfType<ParallelOp>().getBody());
  auto scratch =
      ScratchOp::create(builder, loc, element, complex, full, workspace);
  scratch.setShared(true);
  return scratch;
}

Formulas Team::locate(Formulas access) const {
  for (Value axis : llvm::reverse(place))
    access.indices.insert(access.indices.begin(), Atom(axis));
  return access;
}

/// Any scalar, a word at a time.
static Value shuffle(OpBuilder &builder, Location loc, Value value,
                     int64_t bits, unsigned indexBits) {
  using namespace arith;
  Type type = value.getType(), word = builder.getI32Type();
  if (type == word)
    return ShuffleOp::create(builder, loc, word, value, bits);
  auto recur = [&](Value part) {
    return shuffle(builder, loc, part, bits, indexBits);
  };
  if (isa<FloatType>(type)) {
    Value raw = BitcastOp::create(builder, loc, getKeyType(type), value);
    return BitcastOp::create(builder, loc, type, recur(raw));
  }
  if (!type.isInteger(64)) {
    Type carrier = type.isIndex() ? getStoredType(type, indexBits) : word;
    return createCast(
        builder, loc,
        recur(createCast(builder, loc, value, type, carrier, indexBits)),
        carrier, type, indexBits);
  }
  auto move = [&](Value low) {
    return ExtUIOp::create(builder, loc, type,
                           recur(TruncIOp::create(builder, loc, word, low)));
  };
  Value shift = createInteger(builder, loc, type, 32);
  Value low = move(value),
        high = move(ShRUIOp::create(builder, loc, value, shift));
  return OrIOp::create(builder, loc, low,
                       ShLIOp::create(builder, loc, high, shift));
}

/// Gives shared arrays in which each group's first member has left its values.
Values Team::post(OpBuilder &builder, Location loc, ValueRange values,
                  int64_t groupSize, unsigned indexBits) const {
  Values boards;
  BarrierOp::create(builder, loc);
  for (Value value : values) {
    Type stored = getStoredType(value.getType(), indexBits);
    ScratchOp board = share(loc, stored, false, IndexExpr(size / groupSize));
    board.setExact(true);
    boards.push_back(board);
    StoreOp::create(
        builder, loc,
        createCast(builder, loc, value, value.getType(), stored, indexBits),
        board,
        locate({{floorDiv(member, groupSize)}, {mod(member, groupSize) * -1}}));
  }
  BarrierOp::create(builder, loc);
  return boards;
}

/// The same as `exchange`, for groups whose members all hold the same values.
Team::Exchanged Team::exchangeGroups(OpBuilder &builder, Location loc,
                                     const Fold &fold, ValueRange values,
                                     int64_t groupSize,
                                     unsigned indexBits) const {
  int64_t groups = size / groupSize;
  IndexExpr own = floorDiv(member, groupSize);
  Values boards = post(builder, loc, values, groupSize, indexBits);
  size_t count = values.size();
  Values initial = fold.getIdentity(builder, loc, values.getTypes());
  initial.append(Values(initial));
  LoopOp loop = createLoop(
      builder, loc, "team.group", groups, initial,
      [&](const IndexExpr &group, ValueRange carried) {
        Values terms;
        for (auto [board, type] : llvm::zip(boards, values.getTypes())) {
          Value stored =
              LoadOp::create(builder, loc, board, locate({{group}, {}}))
                  .getResult(0);
          terms.push_back(createCast(builder, loc, stored, stored.getType(),
                                     type, indexBits));
        }
        Values total =
            fold.apply(builder, loc, carried.take_back(count), terms);
        Values next = createSelects(
            builder, loc, TestOp::create(builder, loc, lessThan(group, own)),
            total, carried.take_front(count));
        next.append(total);
        return next;
      });
  loop.setUnroll(std::min(groups, kUnrolledGroups));
  return {loop.getResults().take_front(count),
          loop.getResults().take_back(count)};
}

Team::Exchanged Team::exchange(OpBuilder &builder, Location loc,
                               const Fold &fold, ValueRange values,
                               const Recipe &recipe) const {
  Exchanged result{fold.getIdentity(builder, loc, values.getTypes()), values};
  auto &[before, total] = result;
  unsigned indexBits = recipe.getIndexBits();

  // Each step joins two neighbouring runs of members.
  int64_t groupSize = std::clamp<int64_t>(recipe.schedule.subgroup, 1, size);
  for (int64_t run = 1; run < groupSize; run *= 2) {
    Values other = llvm::map_to_vector(total, [&](Value value) {
      return shuffle(builder, loc, value, run, indexBits);
    });
    Value isLater = TestOp::create(builder, loc, mod(member, 2 * run) - run);
    before = createSelects(builder, loc, isLater,
                           fold.apply(builder, loc, other, before), before);
    // A combiner may round differently with its sides swapped, and all members
    // must get the same bits.
    if (!isSimpleFold(fold.getName())) {
      Values earlier = createSelects(builder, loc, isLater, other, total);
      other = createSelects(builder, loc, isLater, total, other);
      total = earlier;
    }
    total = fold.apply(builder, loc, total, other);
  }
  if (groupSize == size)
    return result;
  Exchanged outer =
      exchangeGroups(builder, loc, fold, total, groupSize, indexBits);
  return {fold.apply(builder, loc, outer.before, before), outer.total};
}

Values Team::fold(OpBuilder &builder, Location loc, const Fold &fold,
                  ValueRange values, const Recipe &recipe) const {
  int64_t groupSize = recipe.schedule.subgroup;
  if (!recipe.machine.foldsSubgroups || groupSize == 0 || size < groupSize ||
      !isSimpleFold(fold.getName()) ||
      !llvm::all_of(values.getTypes(), [](Type t) { return t.isInteger(32); }))
    return exchange(builder, loc, fold, values, recipe).total;
  auto foldSubgroup = [&](Value value) -> Value {
    return SubgroupFoldOp::create(builder, loc, value.getType(), fold.getName(),
                                  value);
  };
  Values totals = llvm::map_to_vector(values, foldSubgroup);
  if (size == groupSize)
    return totals;
  // Each of a subgroup's threads then takes the total of one subgroup.
  IndexExpr group = mod(member, groupSize),
            exists = lessThan(group, size / groupSize);
  Values others;
  for (Value board :
       post(builder, loc, totals, groupSize, recipe.getIndexBits()))
    others.push_back(
        LoadOp::create(builder, loc, board,
                       locate({{mod(member, size / groupSize)}, {}}))
            .getResult(0));
  return llvm::map_to_vector(
      createSelects(builder, loc, TestOp::create(builder, loc, exists), others,
                    fold.getIdentity(builder, loc, values.getTypes())),
      foldSubgroup);
}

} // namespace dspk::compiler
