// A block goes through its sums a chunk of terms at a time. While the unit
// works on one chunk, the threads commit the next and fetch the one after:
//
//   for each chunk c: multiply(c); commit(c + 1); fetch(c + 2); await; barrier
//
// The unit rounds `f32` toward zero, so each chunk starts from zero there, and
// is added to the sums outside. Where a subgroup finds that its slab does not
// suit the unit, the whole block takes that chunk by fused multiply-adds. What
// follows the sum in the source then runs on each result, where it lies.

#include "passes/matrix/Contract.h"

#include "passes/analysis/Ranges.h"
#include "passes/matrix/Halves.h"
#include "passes/matrix/Operand.h"

namespace dspk::compiler {

/// Blocks run down this many rows of the grid before the next column, so that
/// those which run together share both operands in the cache.
static constexpr int64_t kRowsTogether = 8;

namespace {
class Contractor {
public:
  Contractor(ParallelOp parallel, const Contraction &contraction,
             const Recipe &recipe);
  void run();

private:
  IndexExpr enterBlocks();
  IndexExpr getBestCase(IndexExpr condition) const;
  void enterPhase();
  void pack(ParallelOp blocks);
  /// The first of the rows of `side` that this subgroup multiplies.
  IndexExpr getFirstRow(unsigned side) const;
  Value getInverseScale(const IndexExpr &chunk, unsigned side, int64_t row);
  int64_t countSums() const {
    return block.box[0] * block.box[1] / unit::kThreads;
  }
  Formulas locatePair(unsigned result, int64_t element) const;
  /// The thread's elements of one of the loop's results.
  Values loadSums(unsigned result);
  void storeSums(unsigned result, ValueRange values);
  void when(const IndexExpr &condition, function_ref<void()> fill);

  /// Which halves of the two operands are the low ones.
  using Halves = std::array<bool, 2>;
  Value multiply(const IndexExpr &chunk, unsigned result,
                 ArrayRef<Halves> halves, Value addend = {});
  Values await(Value product);
  void addHalves(const IndexExpr &chunk, const IndexExpr &suits,
                 ArrayRef<Halves> halves, double weight,
                 function_ref<void()> meanwhile);
  void addByTerms(const IndexExpr &chunk);
  IndexExpr judge(const IndexExpr &chunk);
  void request(const IndexExpr &chunk);
  void advance(const IndexExpr &chunk);
  void restage(const IndexExpr &chunk);
  void addChunk(const IndexExpr &chunk);
  void finishPoint(const std::array<IndexExpr, 2> &within,
                   function_ref<Value(unsigned)> getSum);
  void finishInPlace();
  void finishInRows();

  ParallelOp parallel;
  const Contraction &contraction;
  const Recipe &recipe;
  MatrixBlock block;
  MatrixThread thread;
  OpBuilder builder;
  Location loc;
  unsigned results = contraction.loop->getNumResults();
  IndexExpr chunks;
  std::vector<MatrixOperand> operands;
  std::vector<MatrixOperand::Fetched> fetched;
  /// Private: [result, row of quarters, column of quarters, pair].
  Value sums;
};
} // namespace

Contractor::Contractor(ParallelOp parallel, const Contraction &contraction,
                       const Recipe &recipe)
    : parallel(parallel), contraction(contraction), recipe(recipe),
      block(contraction, recipe.schedule), thread(contraction, block, recipe),
      builder(parallel), loc(contraction.loop->getLoc()) {}

/// Gives a condition that fails in the blocks which only fill out the grid.
IndexExpr Contractor::enterBlocks() {
  Values axes = getAxes(parallel);
  for (auto [axis, extent] : llvm::zip(axes, parallel.getIndices()))
    thread.extents[axis] = extent;
  Value grouped = contraction.sides[0].axes.back(),
        across = contraction.sides[1].axes.back();
  llvm::erase(axes, grouped);
  llvm::erase(axes, across);
  axes.append({grouped, across});
  SmallVector<StringRef> names = llvm::map_to_vector(axes, getName);
  SmallVector<IndexExpr> counts;
  for (Value axis : axes)
    counts.push_back(thread.countBlocks(axis));
  IndexExpr rows = counts.end()[-2], groups = ceilDiv(rows, kRowsTogether);
  counts.end()[-2] = groups;
  counts.push_back(ceilDiv(rows, max(groups, 1)));
  names.push_back(getName(grouped));

  SmallVector<IndexExpr> place =
      enterParallel(builder, loc, Level::Blocks, names, counts);
  IndexExpr row = place.end()[-3] * counts.back() + place.back();
  place.end()[-3] = row;
  DenseMap<Value, IndexExpr> coordinates;
  for (auto [axis, index] : llvm::zip(axes, place))
    coordinates[axis] = index;
  thread.enter(coordinates);
  return lessThan(row, rows);
}

IndexExpr Contractor::getFirstRow(unsigned side) const {
  if (block.subgroups[side] == 1)
    return 0;
  return (side == 1 ? floorDiv(thread.subgroup, block.subgroups[0])
                    : mod(thread.subgroup, block.subgroups[0])) *
         block.box[side];
}

Value Contractor::getInverseScale(const IndexExpr &chunk, unsigned side,
                                  int64_t row) {
  int64_t slab = block.getSlab(side);
  // A box is a whole number of slabs, as the subgroups form a grid.
  IndexExpr own = floorDiv(getFirstRow(side) + row / slab * slab, slab);
  return arith::BitcastOp::create(builder, loc, block.type,
                                  operands[side].loadVerdict(chunk, own));
}

Formulas Contractor::locatePair(unsigned result, int64_t element) const {
  auto [down, along] = unit::getPlace(element, block.box[1]);
  return {{result, down / unit::kQuarter, along / unit::kQuarter, Atom::lane()},
          {}};
}

Values Contractor::loadSums(unsigned result) {
  Values values;
  for (int64_t i = 0; i < countSums(); i += unit::kPair)
    values.append(
        toScalars(builder, LoadOp::create(builder, loc, sums,
                                          locatePair(result, i), unit::kPair)
                               .getResult(0)));
  return values;
}

void Contractor::storeSums(unsigned result, ValueRange values) {
  for (int64_t i = 0; i < countSums(); i += unit::kPair)
    StoreOp::create(builder, loc,
                    fromScalars(builder, values.slice(i, unit::kPair)), sums,
                    locatePair(result, i));
}

void Contractor::when(const IndexExpr &condition, function_ref<void()> fill) {
  createIf(builder, loc, TestOp::create(builder, loc, condition), {}, [&] {
    fill();
    return Values();
  });
}

/// Starts the unit on a chunk's terms of one result.
Value Contractor::multiply(const IndexExpr &chunk, unsigned result,
                           ArrayRef<Halves> halves, Value addend) {
  SmallVector<int64_t> steps;
  for (const Contraction::Term &term : contraction.terms)
    for (Halves lows : halves)
      for (auto [left, right] :
           llvm::zip(operands[0].listSteps(term.parts[0], lows[0]),
                     operands[1].listSteps(term.parts[1], lows[1])))
        if (term.result == result)
          steps.append({left, right});
  std::array<Value, 2> offsets;
  for (unsigned side : {0, 1})
    offsets[side] = IndexOp::create(
        builder, loc, operands[side].locateRow(chunk, getFirstRow(side)));
  return MultiplyOp::create(
      builder, loc, withWidth(block.type, countSums()), operands[0].getPanels(),
      offsets[0], operands[1].getPanels(), offsets[1], addend, block.box[0],
      block.box[1], steps,
      recipe.machine.groupsMatrixUnits && block.suitsGroups());
}

Values Contractor::await(Value product) {
  return toScalars(builder,
                   AwaitOp::create(builder, loc, product.getType(), product));
}

/// Adds some products of halves to the sums, if the chunk `suits` the unit. No
/// branch may part a product from its `await`, so the unit runs in any case.
void Contractor::addHalves(const IndexExpr &chunk, const IndexExpr &suits,
                           ArrayRef<Halves> halves, double weight,
                           function_ref<void()> meanwhile) {
  for (unsigned result = 0; result < results; ++result) {
    Value started = multiply(chunk, result, halves);
    if (result == 0)
      meanwhile();
    Values product = await(started);
    when(suits, [&] {
      Values held = loadSums(result);
      for (int64_t i = 0; i < countSums(); ++i) {
        Value factor = createConstant(builder, loc, block.type, weight);
        for (unsigned side : {0, 1})
          factor = arith::MulFOp::create(
              builder, loc, factor,
              getInverseScale(chunk, side,
                              unit::getPlace(i, block.box[1])[side]));
        held[i] =
            math::FmaOp::create(builder, loc, product[i], factor, held[i]);
      }
      storeSums(result, held);
    });
  }
}

/// Takes the terms in order, two at a time, and none outside a band.
void Contractor::addByTerms(const IndexExpr &chunk) {
  std::array<IndexExpr, 2> corner = unit::getCorner(thread.member);
  std::map<std::array<int64_t, 3>, Values> pairs;
  auto addTerm = [&](Value held, const Contraction::Term &term, int64_t element,
                     const IndexExpr &first, int64_t which) -> Value {
    std::array<IndexExpr, 2> rows;
    std::array<Value, 2> factors;
    for (unsigned side : {0, 1}) {
      int64_t row = unit::getPlace(element, block.box[1])[side];
      rows[side] = getFirstRow(side) + corner[side] + row;
      Values &pair = pairs[{side, row, term.parts[side]}];
      if (pair.empty())
        pair =
            operands[side].loadPair(chunk, rows[side], term.parts[side], first);
      factors[side] = pair[which];
    }
    Value next =
        math::FmaOp::create(builder, loc, factors[0], factors[1], held);
    const std::optional<Contraction::Band> &band = contraction.band;
    if (!band)
      return next;
    Value counts = TestOp::create(
        builder, loc,
        operands[band->side].isTerm(chunk, rows[band->side], first + which));
    return arith::SelectOp::create(builder, loc, counts, next, held);
  };
  IndexExpr terms = min(block.chunk, thread.span - chunk * block.chunk);
  createLoop(builder, loc, "matrix.pair", ceilDiv(terms, 2), {},
             [&](const IndexExpr &pair, ValueRange) {
               for (int64_t which : {0, 1})
                 for (const Contraction::Term &term : contraction.terms) {
                   Values held = loadSums(term.result);
                   for (int64_t i = 0; i < countSums(); ++i)
                     held[i] = addTerm(held[i], term, i, pair * 2, which);
                   storeSums(term.result, held);
                 }
               return Values();
             });
}

/// The condition that the unit can take a chunk which all have committed.
IndexExpr Contractor::judge(const IndexExpr &chunk) {
  if (!block.hasVerdicts)
    return 0;
  IndexExpr slab = mod(thread.member, block.countSubgroups());
  Value left = operands[0].loadVerdict(chunk, slab),
        right = operands[1].loadVerdict(chunk, slab);
  auto own = arith::MinSIOp::create(builder, loc, left, right);
  Value worst =
      Team(own)
          .fold(builder, loc, Fold(own, "min"), own.getResult(), recipe)
          .front();
  Value holds =
      arith::CmpIOp::create(builder, loc, arith::CmpIPredicate::sge, worst,
                            createInteger(builder, loc, worst.getType(), 0));
  if (block.type.isF32())
    holds = arith::AndIOp::create(
        builder, loc, holds,
        TestOp::create(builder, loc, thread.terms - kFewestTerms));
  return IndexExpr(Atom(holds)) - 1;
}

/// Starts to bring a chunk from memory.
void Contractor::request(const IndexExpr &chunk) {
  when(lessThan(chunk, chunks), [&] {
    for (unsigned side : {0, 1})
      if (block.isPacked[side])
        operands[side].copy(chunk);
      else
        operands[side].fetch(fetched[side], chunk);
  });
}

/// Completes a chunk's panels, and requests the next. Publishing waits for all
/// memory that has been asked for, so it comes first.
void Contractor::advance(const IndexExpr &chunk) {
  when(lessThan(chunk, chunks), [&] {
    for (unsigned side : {0, 1})
      if (!block.isPacked[side])
        operands[side].commit(fetched[side], chunk);
    PublishOp::create(builder, loc);
    request(chunk + 1);
  });
}

/// Replaces a chunk's halves by its whole values.
void Contractor::restage(const IndexExpr &chunk) {
  std::array again = {operands[0].declareFetched(),
                      operands[1].declareFetched()};
  for (unsigned side : {0, 1})
    operands[side].fetch(again[side], chunk);
  BarrierOp::create(builder, loc);
  for (unsigned side : {0, 1})
    operands[side].commitWhole(again[side], chunk);
  BarrierOp::create(builder, loc);
}

void Contractor::addChunk(const IndexExpr &chunk) {
  BarrierOp::create(builder, loc);
  IndexExpr suits = judge(chunk);
  if (block.type.isF32()) {
    addHalves(chunk, suits, {{true, false}, {false, true}}, kLowWeight,
              [&] { advance(chunk + 1); });
    addHalves(chunk, suits, Halves{}, 1, [] {});
  } else {
    advance(chunk + 1);
    when(suits, [&] {
      for (unsigned result = 0; result < results; ++result) {
        Value held = fromScalars(builder, loadSums(result));
        storeSums(result, await(multiply(chunk, result, Halves{}, held)));
      }
    });
  }
  if (block.hasVerdicts)
    when(lessThan(suits, 0), [&] {
      if (block.type.isF32())
        restage(chunk);
      addByTerms(chunk);
    });
}

/// The rest of the source's body, at a place in the subgroup's box.
void Contractor::finishPoint(const std::array<IndexExpr, 2> &within,
                             function_ref<Value(unsigned)> getSum) {
  DenseMap<Value, IndexExpr> point = thread.origin;
  for (unsigned side : {0, 1})
    thread.locate(side, getFirstRow(side) + within[side], point);
  IRMapping mapping;
  SmallVector<IndexExpr> inRange;
  for (Value axis : getAxes(parallel)) {
    mapping.map(axis, IndexOp::create(builder, loc, point[axis]));
    inRange.push_back(lessThan(point[axis], thread.extents[axis]));
  }
  for (const IndexExpr &condition : getWhere(parallel)) {
    inRange.push_back(condition.remap(mapping));
  }
  LoopOp loop = contraction.loop;
  for (Operation &op : parallel.getBody()->without_terminator()) {
    if (isa<WhereOp>(op))
      continue;
    if (&op != loop) {
      builder.clone(op, mapping)->walk([&](Operation *nested) {
        if (isWrite(nested))
          addConditions(nested, inRange);
      });
      continue;
    }
    for (OpResult result : loop.getResults())
      mapping.map(result, getSum(result.getResultNumber()));
  }
}

/// Each thread finishes the sums that it has.
void Contractor::finishInPlace() {
  SmallVector<StringRef> names(2, "matrix.result");
  SmallVector<IndexExpr> quarter = enterParallel(
      builder, loc, Level::Registers, names,
      {block.box[0] / unit::kQuarter, block.box[1] / unit::kQuarter});
  IndexExpr element =
      enterParallel(builder, loc, Level::Vector, names, IndexExpr(unit::kPair))
          .front();
  auto [row, column] = unit::getCorner(thread.member);
  finishPoint({row + quarter[0] * unit::kQuarter,
               column + quarter[1] * unit::kQuarter + element},
              [&](unsigned result) {
                Formulas place{{result, quarter[0], quarter[1], element}, {}};
                return LoadOp::create(builder, loc, sums, place).getResult(0);
              });
}

/// The sums pass through a panel, eight rows at a time, so that neighbouring
/// threads get neighbouring columns. Their stores then fill whole lines.
void Contractor::finishInRows() {
  Value board = operands[0].getPanels();
  int64_t width = block.box[1];
  // Each row is rotated, so that a column's elements fall in different banks.
  auto locate = [&](unsigned result, const IndexExpr &row,
                    const IndexExpr &column) {
    return ((thread.subgroup * results + result) * unit::kQuarter + row) *
               width +
           mod(column + row * unit::kQuarter, width);
  };
  for (int64_t band = 0; band < block.box[0] / unit::kQuarter; ++band) {
    BarrierOp::create(builder, loc);
    auto [row, column] = unit::getCorner(thread.member);
    for (unsigned result = 0; result < results; ++result)
      for (int64_t quarter = 0; quarter < width / unit::kQuarter; ++quarter) {
        Formulas from{{result, band, quarter, Atom::lane()}, {}};
        Value pair = builder.createOrFold<arith::BitcastOp>(
            loc, withWidth(block.getElement(), unit::kPair),
            LoadOp::create(builder, loc, sums, from, unit::kPair).getResult(0));
        IndexExpr first =
            locate(result, row, quarter * unit::kQuarter) + column;
        StoreOp::create(builder, loc, pair, board,
                        Formulas{{first + Atom::lane()}, {}});
      }
    BarrierOp::create(builder, loc);

    OpBuilder::InsertionGuard guard(builder);
    SmallVector<StringRef> names(2, "matrix.result");
    SmallVector<IndexExpr> at =
        enterParallel(builder, loc, Level::Registers, names,
                      {unit::kQuarter, width / unit::kThreads});
    IndexExpr own = at[1] * unit::kThreads + thread.member;
    finishPoint({at[0] + band * unit::kQuarter, own}, [&](unsigned result) {
      Formulas place{{locate(result, at[0], own)}, {}};
      return builder.createOrFold<arith::BitcastOp>(
          loc, block.type,
          LoadOp::create(builder, loc, board, place).getResult(0));
    });
  }
}

/// What holds if `condition` does at any point of the block.
IndexExpr Contractor::getBestCase(IndexExpr condition) const {
  IndexExpr best;
  for (Value axis : getAxes(parallel)) {
    IndexExpr first = thread.origin.lookup(axis);
    int64_t factor = condition.getFactor(Atom(axis));
    condition = condition - IndexExpr(Atom(axis)) * factor;
    best += (first + (factor > 0 ? thread.getBlockSize(axis) - 1 : 0)) * factor;
  }
  return variesIn(condition, parallel) ? 0 : best + condition;
}

void Contractor::enterPhase() {
  SmallVector<IndexExpr> place = enterParallel(
      builder, loc, Level::Lanes, {"matrix.subgroup", kMemberAxis},
      {block.countSubgroups(), unit::kThreads});
  thread.subgroup = place[0];
  thread.member = place[1];
}

/// Makes the products the launch's finishing dispatch, and leaves the builder
/// there. Each block of the first dispatch makes an image of each packed
/// operand.
void Contractor::pack(ParallelOp blocks) {
  SmallVector<unsigned> packed = llvm::filter_to_vector(
      llvm::seq(2U), [&](unsigned side) { return block.isPacked[side]; });
  IndexExpr images;
  for (unsigned side : packed)
    images = max(images, operands[side].countImages());
  OpBuilder outside(blocks);
  WorkersOp::create(outside, loc, images, countElements(blocks.getIndices()));
  IndexExpr number =
      Atom(BlockIdOp::create(outside, loc, builder.getIndexType()));
  IndexExpr isFinishing =
      Atom(FinishingOp::create(outside, loc, builder.getIndexType()));
  auto branch = scf::IfOp::create(builder, loc,
                                  TestOp::create(builder, loc, isFinishing - 1),
                                  /*withElseRegion=*/true);
  builder.setInsertionPoint(branch.elseYield());
  enterPhase();
  DenseMap<Value, IndexExpr> place = thread.place;
  std::array held = {operands[0].declareFetched(),
                     operands[1].declareFetched()};
  for (auto step : {&MatrixOperand::fetch, &MatrixOperand::commit})
    for (unsigned side : packed)
      when(lessThan(number, operands[side].countImages()), [&] {
        auto [coordinates, chunk] = operands[side].findImage(number);
        thread.enter(coordinates);
        std::invoke(step, operands[side], held[side], chunk);
      });
  thread.enter(place);
  builder.setInsertionPoint(branch.thenYield());
}

void Contractor::run() {
  IndexExpr exists = enterBlocks();
  for (unsigned side : {0, 1})
    operands.emplace_back(thread, side, builder, loc);
  if (block.isPacked[0] || block.isPacked[1])
    pack(cast<ParallelOp>(builder.getBlock()->getParentOp()));
  auto blockRuns = TestOp::create(builder, loc, exists);
  for (const IndexExpr &condition : getWhere(parallel))
    addConditions(blockRuns, getBestCase(condition));
  builder.setInsertionPoint(
      scf::IfOp::create(builder, loc, blockRuns).thenYield());
  enterPhase();
  sums = ScratchOp::create(
      builder, loc, block.type, false,
      ArrayRef<int64_t>{results, block.box[0] / unit::kQuarter,
                        block.box[1] / unit::kQuarter, unit::kPair});
  Values zeros(countSums(), createConstant(builder, loc, block.type, 0));
  for (unsigned result = 0; result < results; ++result)
    storeSums(result, zeros);

  chunks = ceilDiv(thread.span, block.chunk);
  for (MatrixOperand &operand : operands)
    fetched.push_back(operand.declareFetched());
  request(0);
  advance(0);
  createLoop(builder, loc, "matrix.chunk", chunks, {},
             [&](const IndexExpr &chunk, ValueRange) {
               addChunk(chunk);
               return Values();
             });
  if (block.turnsResults(results))
    finishInRows();
  else
    finishInPlace();
  parallel.erase();
}

void tileContraction(ParallelOp parallel, const Recipe &recipe) {
  if (std::optional<Contraction> contraction = Contraction::find(parallel))
    Contractor(parallel, *contraction, recipe).run();
}

} // namespace dspk::compiler
