#include "passes/transforms/Smallest.h"

#include "passes/math/GenericOps.h"
#include "passes/math/TypeConversions.h"
#include "passes/transforms/Fold.h"

namespace dspk::compiler {

/// All the workers' lists together. More could not live in fast memory anyway.
static constexpr int64_t kMaxListElements = 1 << 16;

namespace {
/// Values in ascending order with their indices. With several workers, each has
/// a column.
struct List {
  Value values, indices;
  std::optional<IndexExpr> column;

  Formulas at(const IndexExpr &rank,
              ArrayRef<IndexExpr> conditions = {}) const {
    Formulas place{{rank}, SmallVector<IndexExpr, 2>(conditions)};
    if (column)
      place.indices.push_back(*column);
    return place;
  }
};

class Selection {
public:
  explicit Selection(ReduceOp reduce)
      : reduce(reduce), builder(reduce), loc(reduce.getLoc()),
        name(getName(reduce.getBody()->getArgument(0))),
        result{reduce.getOperand(0), reduce.getOperand(1)},
        length(getShape(result.values).front()) {}

  void runAlone() { fill(result, name, 0, 1); }
  void runInTeam(int64_t workers, StringRef argmin);

private:
  Values load(const List &list, const IndexExpr &rank);
  void store(const List &list, const Formulas &place, ValueRange entry);
  void insert(const List &list, Value term, Value index);
  void fill(const List &list, StringRef loopName, const IndexExpr &first,
            int64_t step);
  void forEachWorker(int64_t workers,
                     function_ref<void(const IndexExpr &)> fill);

  ReduceOp reduce;
  OpBuilder builder;
  Location loc;
  StringRef name;
  List result;
  IndexExpr length;
};
} // namespace

Values Selection::load(const List &list, const IndexExpr &rank) {
  Value value =
      LoadOp::create(builder, loc, list.values, list.at(rank)).getResult(0);
  Value index =
      LoadOp::create(builder, loc, list.indices, list.at(rank)).getResult(0);
  return {value, arith::IndexCastOp::create(builder, loc,
                                            builder.getIndexType(), index)};
}

void Selection::store(const List &list, const Formulas &place,
                      ValueRange entry) {
  StoreOp::create(builder, loc, entry[0], list.values, place);
  Value index = arith::IndexCastOp::create(
      builder, loc, getArrayType(list.indices).getElement(), entry[1]);
  StoreOp::create(builder, loc, index, list.indices, place);
}

/// Swaps the term forward from the end. Indices only grow, so it passes no tie.
void Selection::insert(const List &list, Value term, Value index) {
  auto step = [&](const IndexExpr &passed) {
    IndexExpr rank = length - 1 - passed;
    Values held = load(list, rank);
    Value less = createComparison(builder, loc, Order::Less, term, held[0]);
    Value vacant = TestOp::create(builder, loc, lessThan(Atom(held[1]), 0));
    Value passes = arith::OrIOp::create(builder, loc, less, vacant);
    IndexExpr holds = IndexExpr(Atom(passes)) - 1;
    store(list, list.at(rank + 1, {holds, lessThan(0, passed)}), held);
    store(list, list.at(rank, holds), {term, index});
    return Values{passes};
  };
  createLoop(builder, loc, (name + ".rank").str(), length,
             createInteger(builder, loc, builder.getI1Type(), 1),
             [&](const IndexExpr &passed, ValueRange moving) {
               return createIf(builder, loc, moving[0], moving,
                               [&] { return step(passed); });
             })
      .setFlags(ArrayRef<int64_t>{0});
}

/// Selects among the terms `first`, `first + step` and so on.
void Selection::fill(const List &list, StringRef loopName,
                     const IndexExpr &first, int64_t step) {
  Value highest =
      Fold(reduce, "min")
          .getIdentity(builder, loc, getArrayType(list.values).getElement())
          .front();
  Value none = createInteger(builder, loc, builder.getIndexType(), -1);
  createLoop(builder, loc, (name + ".rank").str(), length, {},
             [&](const IndexExpr &rank, ValueRange) {
               store(list, list.at(rank), {highest, none});
               return Values();
             });

  auto offer = [&](const IndexExpr &round, ValueRange worst) {
    IRMapping mapping;
    Value index = IndexOp::create(builder, loc, round * step + first);
    mapping.map(reduce.getBody()->getArgument(0), index);
    auto consider = [&] {
      Value term = cloneBody(builder, *reduce.getBody(), mapping).front();
      return createIf(
          builder, loc,
          createComparison(builder, loc, Order::LessOrEqual, term, worst[0]),
          worst, [&] {
            insert(list, term, index);
            return Values{load(list, length - 1).front()};
          });
    };
    SmallVector<IndexExpr> where = getWhere(reduce);
    for (IndexExpr &condition : where)
      condition = condition.remap(mapping);
    return createIf(builder, loc, TestOp::create(builder, loc, where), worst,
                    consider);
  };
  // The workers of a register tile share the rounds that all of them have.
  IndexExpr count = reduce.getIndices().front(),
            common = step == 1 ? count : floorDiv(max(count, 0), step);
  Values worst =
      createLoop(builder, loc, loopName, common, highest, offer).getResults();
  if (step > 1)
    createIf(
        builder, loc,
        TestOp::create(builder, loc, lessThan(common * step + first, count)),
        worst, [&] { return offer(common, worst); });
}

void Selection::forEachWorker(int64_t workers,
                              function_ref<void(const IndexExpr &)> fill) {
  auto team =
      ParallelOp::create(builder, loc, std::nullopt, name, IndexExpr(workers));
  OpBuilder::InsertionGuard guard(builder);
  builder.setInsertionPointToStart(team.getBody());
  fill(Atom(team.getBody()->getArgument(0)));
}

void Selection::runInTeam(int64_t workers, StringRef argmin) {
  auto widen = [&](Value list) -> Value {
    return createScratchLike(builder, list.getDefiningOp<ScratchOp>(),
                             {length, workers});
  };
  Value values = widen(result.values), indices = widen(result.indices);
  Value heads =
      ScratchOp::create(builder, loc, builder.getI32Type(), false, workers);
  auto getHead = [&](const IndexExpr &worker) {
    return LoadOp::create(builder, loc, heads, Formulas{{worker}, {}})
        .getResult(0);
  };
  auto peek = [&](const IndexExpr &worker) {
    return load({values, indices, worker},
                Atom(arith::IndexCastOp::create(
                    builder, loc, builder.getIndexType(), getHead(worker))));
  };
  forEachWorker(workers, [&](const IndexExpr &worker) {
    fill({values, indices, worker}, (name + ".round").str(), worker, workers);
    StoreOp::create(builder, loc,
                    createInteger(builder, loc, builder.getI32Type(), 0), heads,
                    Formulas{{worker}, {}});
  });

  Fold least(reduce, argmin);
  createLoop(
      builder, loc, (name + ".rank").str(), length, {},
      [&](const IndexExpr &rank, ValueRange) {
        Values none = least.getIdentity(
            builder, loc,
            {getArrayType(values).getElement(), builder.getIndexType()});
        LoopOp best =
            createLoop(builder, loc, name, workers, none,
                       [&](const IndexExpr &worker, ValueRange held) {
                         return least.apply(builder, loc, held, peek(worker));
                       });
        best.setFold(argmin);
        store(result, result.at(rank), best.getResults());
        forEachWorker(workers, [&](const IndexExpr &worker) {
          Value won = createComparison(builder, loc, Order::Equal,
                                       peek(worker)[1], best.getResult(1));
          Value step = createCast(builder, loc, won, won.getType(),
                                  builder.getI32Type());
          Value next =
              arith::AddIOp::create(builder, loc, getHead(worker), step);
          StoreOp::create(builder, loc, next, heads, Formulas{{worker}, {}});
        });
        return Values();
      });
}

LogicalResult lowerSmallest(ReduceOp reduce, int64_t workers,
                            StringRef argmin) {
  IndexExpr length = getShape(reduce.getOperand(0)).front();
  if (length != getShape(reduce.getOperand(1)).front())
    return reduce.emitOpError("needs as many indices as values");
  if (reduce.getOperand(0) == reduce.getOperand(1))
    return reduce.emitOpError("needs two different scratch vectors");
  bool isLocal =
      !reduce.getOperand(0).getDefiningOp<ScratchOp>().getWorkspace();
  if (workers > kMaxListElements ||
      (isLocal && workers * length.getOffset() > kMaxListElements))
    return reduce.emitError(
               "the schedule gives this selection lists of more than ")
           << kMaxListElements << " elements";
  if (workers == 1)
    Selection(reduce).runAlone();
  else
    Selection(reduce).runInTeam(workers, argmin);
  reduce.erase();
  return success();
}

} // namespace dspk::compiler
