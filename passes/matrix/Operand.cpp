#include "passes/matrix/Operand.h"

#include "passes/analysis/Variance.h"
#include "passes/matrix/Halves.h"

#include <numeric>

namespace dspk::compiler {

/// The values of a run that tell whether a slab is mostly empty. More make that
/// surer, and call fewer slabs so.
static constexpr size_t kSampled = 4;

/// A larger operand takes a variant that does not pack it. More is faster for
/// such operands, and takes the memory from the caller.
static constexpr int64_t kMostPackedBytes = 1 << 30;

static int64_t getLine(const MatrixBlock &block) {
  return unit::count(unit::kLineBytes, block.getElement());
}

IndexExpr MatrixThread::getSpan(const IndexExpr &count) const {
  const std::optional<Contraction::Band> &band = contraction.band;
  return band ? count + std::abs(band->step) * (getBlockSize(band->axis) - 1)
              : count;
}

void MatrixThread::enter(DenseMap<Value, IndexExpr> coordinates) {
  place = std::move(coordinates);
  for (Value axis : llvm::make_first_range(extents))
    origin[axis] = place.lookup(axis) * getBlockSize(axis);
  terms = LoopOp(contraction.loop).getCount().map([&](const Atom &leaf) {
    return origin.lookup_or(leaf.getValue(), leaf);
  });
  span = getSpan(terms);
}

void MatrixThread::locate(unsigned side, const IndexExpr &row,
                          DenseMap<Value, IndexExpr> &point) const {
  int64_t inner = 1;
  for (Value axis : llvm::reverse(contraction.sides[side].axes)) {
    int64_t size = getBlockSize(axis);
    IndexExpr step = floorDiv(row, inner);
    inner *= size;
    if (size > 1)
      point[axis] += inner < block.countRows(side) ? mod(step, size) : step;
  }
}

MatrixOperand::MatrixOperand(const MatrixThread &thread, unsigned side,
                             OpBuilder &builder, Location loc)
    : thread(thread), block(thread.block), side(side),
      operand(thread.contraction.sides[side]), builder(builder), loc(loc),
      inner(LoopOp(thread.contraction.loop).getIndex()),
      panelElements(block.countPlanes(side) * block.countRows(side) *
                    getLine(block)) {
  auto allocate = [&](OpBuilder &at, const IndexExpr &count, bool workspace) {
    auto create = [&](Type element, int64_t each) {
      auto scratch = ScratchOp::create(at, loc, element, /*complex=*/false,
                                       ArrayRef(count * each), workspace);
      scratch.setExact(true);
      scratch.setShared(true);
      return scratch;
    };
    Place place{create(block.getElement(), panelElements)};
    if (block.hasVerdicts)
      place.verdicts = create(at.getI32Type(), block.countSubgroups());
    return place;
  };
  panels = allocate(builder, block.countPanels(side), /*workspace=*/false);
  if (block.isPacked[side]) {
    OpBuilder outside(builder.getBlock()->getParentOp());
    images = allocate(outside, countImages(), /*workspace=*/true);
    RequireOp::create(outside, loc,
                      unit::count(kMostPackedBytes, block.getElement()) /
                              panelElements -
                          countImages());
  }
  dealSlab();
}

bool MatrixOperand::isTaps() const {
  return thread.contraction.band && thread.contraction.band->side == side;
}

/// Neighbouring threads load neighbouring elements, whichever way those run.
void MatrixOperand::dealSlab() {
  // The terms that fill a word of the panel, and those that fill a piece.
  int64_t termBytes = block.type.isF32() ? 2 : block.type.isF64() ? 8 : 1;
  int64_t shortest = std::max<int64_t>(4 / termBytes, 1),
          longest = unit::kPieceBytes / termBytes;
  for (Operation *load : operand.loads) {
    ArrayType type = getArrayType(getAccessedArray(load));
    if (isTaps() || type.getUnitAxis() < 0)
      continue;
    IndexExpr along = getFormulas(load).indices[type.getUnitAxis()];
    if (!along.uses(inner))
      continue;
    goesAlongTerms = true;
    int64_t aligned =
        std::gcd<int64_t>(type.getAlignment() / type.getElementBytes(),
                          (along - IndexExpr(Atom(inner))).getDivisor());
    run = std::max(run, type.getAlignment() == 0 ? 1 : aligned);
  }
  int64_t slab = block.getSlab(side);
  if (goesAlongTerms) {
    run = std::clamp(run, shortest, longest);
    termThreads = std::min(block.chunk / run, unit::kThreads);
    rowThreads = unit::kThreads / termThreads;
  } else {
    rowThreads = std::gcd(slab, unit::kThreads);
    termThreads = unit::kThreads / rowThreads;
    run = longest;
  }
  rowRounds = slab / rowThreads;
  termRounds = block.chunk / (termThreads * run);
}

/// The row and the first term of one of the thread's runs.
std::pair<IndexExpr, IndexExpr>
MatrixOperand::locate(const IndexExpr &rowRound,
                      const IndexExpr &termRound) const {
  int64_t fastest = goesAlongTerms ? termThreads : rowThreads;
  IndexExpr row = mod(thread.member, fastest),
            term = fastest == unit::kThreads ? 0
                                             : floorDiv(thread.member, fastest);
  if (goesAlongTerms)
    std::swap(row, term);
  return {thread.subgroup * block.getSlab(side) + rowRound * rowThreads + row,
          (termRound * termThreads + term) * run};
}

/// The value of the sum's own axis at a place in the panel.
IndexExpr MatrixOperand::getInner(const IndexExpr &chunk, const IndexExpr &row,
                                  const IndexExpr &term) const {
  IndexExpr position = chunk * block.chunk + term;
  const std::optional<Contraction::Band> &band = thread.contraction.band;
  if (!band)
    return position;
  if (band->step < 0)
    position = position + thread.terms - thread.span;
  DenseMap<Value, IndexExpr> within;
  thread.locate(side, row, within);
  return position - within.lookup(band->axis) * band->step;
}

SmallVector<IndexExpr> MatrixOperand::isTerm(const IndexExpr &chunk,
                                             const IndexExpr &row,
                                             const IndexExpr &term) const {
  DenseMap<Value, IndexExpr> point = thread.origin;
  thread.locate(side, row, point);
  SmallVector<IndexExpr> conditions;
  for (Value axis : operand.axes)
    if (!isTaps() || axis != thread.contraction.band->axis)
      conditions.push_back(
          lessThan(point.lookup(axis), thread.extents.lookup(axis)));
  if (isTaps()) {
    IndexExpr tap = getInner(chunk, row, term);
    conditions.append({tap, lessThan(tap, thread.terms)});
  } else {
    conditions.push_back(lessThan(chunk * block.chunk + term, thread.span));
  }
  return conditions;
}

/// The values of the source's axes at a place in the panel.
IRMapping MatrixOperand::bind(const IndexExpr &chunk, const IndexExpr &row,
                              const IndexExpr &term) {
  DenseMap<Value, IndexExpr> point = thread.origin;
  thread.locate(side, row, point);
  IRMapping mapping;
  for (Value axis : getAxes(thread.contraction.loop->getParentOp()))
    mapping.map(axis, IndexOp::create(builder, loc, point.lookup(axis)));
  mapping.map(inner, IndexOp::create(builder, loc, getInner(chunk, row, term)));
  return mapping;
}

static Value cloneFormula(OpBuilder &builder, Value value, IRMapping &mapping) {
  return cloneSlice(builder, value, llvm::IsaPred<OpResult>, mapping);
}

MatrixOperand::Fetched MatrixOperand::declareFetched() {
  return llvm::map_to_vector(operand.loads, [&](Operation *load) -> Value {
    auto held = ScratchOp::create(builder, loc, load->getResult(0).getType(),
                                  load->getNumResults() == 2,
                                  ArrayRef{rowRounds, termRounds, run});
    held.setExact(true);
    return held;
  });
}

/// It only loads, so that nothing waits for memory until the commit.
void MatrixOperand::fetch(const Fetched &fetched, const IndexExpr &chunk) {
  OpBuilder::InsertionGuard guard(builder);
  SmallVector<StringRef> names(2, "copy");
  SmallVector<IndexExpr> at = enterParallel(builder, loc, Level::Registers,
                                            names, {rowRounds, termRounds});
  at.append(enterParallel(builder, loc, Level::Vector, names, IndexExpr(run)));
  auto [row, first] = locate(at[0], at[1]);
  IRMapping mapping = bind(chunk, row, first + at[2]);
  Variance variance(thread.contraction.loop, inner);
  for (auto [load, held] : llvm::zip(operand.loads, fetched)) {
    Operation *clone =
        cloneFormula(builder, load->getResult(0), mapping).getDefiningOp();
    if (variance.varies(load->getResult(0)))
      addConditions(clone, isTerm(chunk, row, first + at[2]));
    StoreOp::create(builder, loc, clone->getResults(), held,
                    Formulas{{at[0], at[1], at[2]}, {}});
  }
}

/// Places without a term get zero.
SmallVector<MatrixOperand::Run, 0>
MatrixOperand::evaluate(const Fetched &fetched, const IndexExpr &chunk) {
  Variance variance(thread.contraction.loop, inner);
  SmallVector<Run, 0> runs;
  for (int64_t round = 0; round < rowRounds * termRounds; ++round) {
    int64_t rowRound = round / termRounds, termRound = round % termRounds;
    Run &next = runs.emplace_back();
    std::tie(next.row, next.first) = locate(rowRound, termRound);
    next.values.resize(operand.parts.size());
    DenseMap<Value, Values> loaded;
    for (auto [load, held] : llvm::zip(operand.loads, fetched)) {
      auto whole = LoadOp::create(
          builder, loc, held,
          Formulas{{rowRound, termRound, run > 1 ? Atom::lane() : IndexExpr()},
                   {}},
          run > 1 ? run : 0);
      for (auto [result, value] :
           llvm::zip(load->getResults(), whole.getResults()))
        loaded[result] = toScalars(builder, value);
    }
    for (int64_t i = 0; i < run; ++i) {
      IRMapping mapping = bind(chunk, next.row, next.first + i);
      for (const auto &[result, scalars] : loaded)
        mapping.map(result, scalars[i]);
      for (auto [part, values] : llvm::zip(operand.parts, next.values)) {
        Value value = cloneFormula(builder, part.value, mapping);
        if (!loaded.contains(part.value) || !variance.varies(part.value))
          value = arith::SelectOp::create(
              builder, loc,
              TestOp::create(builder, loc,
                             isTerm(chunk, next.row, next.first + i)),
              value, createConstant(builder, loc, value.getType(), 0));
        values.push_back(part.isNegated
                             ? arith::NegFOp::create(builder, loc, value)
                             : value);
      }
    }
  }
  return runs;
}

/// The blocks along each axis that the operand depends on, and the most chunks.
SmallVector<IndexExpr> MatrixOperand::getImageShape() const {
  SmallVector<IndexExpr> shape;
  for (Value axis : operand.inputs)
    shape.push_back(thread.countBlocks(axis));
  IndexExpr most = thread.contraction.mostTerms.value_or(0);
  shape.push_back(ceilDiv(thread.getSpan(most), block.chunk));
  return shape;
}

std::pair<DenseMap<Value, IndexExpr>, IndexExpr>
MatrixOperand::findImage(IndexExpr number) const {
  SmallVector<IndexExpr> indices = getImageShape();
  for (IndexExpr &size : llvm::reverse(indices))
    std::tie(number, size) =
        std::pair(floorDiv(number, size), mod(number, size));
  DenseMap<Value, IndexExpr> coordinates;
  for (auto [axis, index] : llvm::zip(operand.inputs, indices))
    coordinates[axis] = index;
  return {coordinates, indices.back()};
}

MatrixOperand::Place MatrixOperand::getPanel(const IndexExpr &chunk) const {
  return {panels.panels, panels.verdicts, mod(chunk, block.countPanels(side))};
}

MatrixOperand::Place MatrixOperand::getImage(const IndexExpr &chunk) const {
  SmallVector<IndexExpr> indices;
  for (Value axis : operand.inputs)
    indices.push_back(thread.place.lookup(axis));
  indices.push_back(chunk);
  return {images.panels, images.verdicts, linearize(indices, getImageShape())};
}

void MatrixOperand::copy(const IndexExpr &chunk) {
  Place from = getImage(chunk), to = getPanel(chunk);
  auto copyAll = [&](Value source, Value target, int64_t count, int64_t bytes) {
    int64_t each = unit::count(bytes, getArrayType(source).getElement()),
            round = each * block.countSubgroups() * unit::kThreads;
    for (int64_t done = 0; done < count; done += round) {
      IndexExpr own = thread.getNumber() * each + done;
      Value isInside = TestOp::create(builder, loc, lessThan(own, count));
      createIf(builder, loc, isInside, {}, [&] {
        Value start = IndexOp::create(builder, loc, from.number * count + own),
              end = IndexOp::create(builder, loc, to.number * count + own);
        CopyOp::create(builder, loc, source, start, target, end, bytes);
        return Values();
      });
    }
  };
  copyAll(from.panels, to.panels, panelElements, unit::kPieceBytes);
  if (block.hasVerdicts)
    copyAll(from.verdicts, to.verdicts, block.countSubgroups(),
            sizeof(int32_t));
}

Value MatrixOperand::loadVerdict(const IndexExpr &chunk,
                                 const IndexExpr &slab) {
  Formulas place{{getPanel(chunk).number * block.countSubgroups() + slab}, {}};
  return LoadOp::create(builder, loc, panels.verdicts, place).getResult(0);
}

IndexExpr MatrixOperand::locateRow(const IndexExpr &chunk,
                                   const IndexExpr &row) const {
  return getPanel(chunk).number * panelElements + row * getLine(block);
}

SmallVector<int64_t> MatrixOperand::listSteps(int64_t part, bool low) const {
  int64_t line = getLine(block),
          length = block.chunk / (block.type.isF32() ? 2 : 1);
  SmallVector<int64_t> steps;
  for (int64_t done = 0; done < length;
       done += unit::getStep(block.getElement())) {
    int64_t column = part * block.chunk + (low ? length : 0) + done;
    steps.push_back(column / line * line * block.countRows(side) +
                    column % line);
  }
  return steps;
}

/// The access to `count` elements, which must lie in one piece.
Formulas MatrixOperand::locateElements(const Place &place, const IndexExpr &row,
                                       const IndexExpr &column, size_t count) {
  int64_t line = getLine(block);
  IndexExpr plane = block.countPlanes(side) == 1 ? 0 : floorDiv(column, line);
  IndexExpr offset =
      place.number * panelElements + plane * block.countRows(side) * line +
      unit::locate(builder, block.getElement(), row, column - plane * line,
                   [&](const IndexExpr &expr) -> Value {
                     return IndexOp::create(builder, loc, expr);
                   });
  return {{count > 1 ? offset + Atom::lane() : offset}, {}};
}

void MatrixOperand::store(ValueRange values, const Place &place,
                          const IndexExpr &row, const IndexExpr &column) {
  Type element = block.getElement();
  size_t widest = unit::count(unit::kPieceBytes, element);
  for (size_t done = 0; done < values.size(); done += widest) {
    Values piece = llvm::map_to_vector(
        values.drop_front(done).take_front(widest), [&](Value value) {
          return builder.createOrFold<arith::BitcastOp>(loc, element, value);
        });
    Formulas at = locateElements(
        place, row, column + static_cast<int64_t>(done), piece.size());
    StoreOp::create(builder, loc, fromScalars(builder, piece), place.panels,
                    at);
  }
}

void MatrixOperand::storeWhole(ArrayRef<Run> runs, const Place &place) {
  for (const Run &next : runs)
    for (int64_t part = 0; part < block.parts[side]; ++part)
      store(next.values[part], place, next.row,
            next.first + part * block.chunk);
}

void MatrixOperand::commitWhole(const Fetched &fetched,
                                const IndexExpr &chunk) {
  storeWhole(evaluate(fetched, chunk), getPanel(chunk));
}

void MatrixOperand::storeHalves(ArrayRef<Run> runs, const Place &place,
                                Value scale) {
  for (const Run &next : runs)
    for (int64_t part = 0; part < block.parts[side]; ++part) {
      auto [high, low] = splitInHalves(builder, loc, next.values[part], scale);
      IndexExpr column = floorDiv(next.first, 2) + part * block.chunk;
      store(high, place, next.row, column);
      store(low, place, next.row, column + block.chunk / 2);
    }
}

void MatrixOperand::commit(const Fetched &fetched, const IndexExpr &chunk) {
  Place place = block.isPacked[side] ? getImage(chunk) : getPanel(chunk);
  SmallVector<Run, 0> runs = evaluate(fetched, chunk);
  if (!block.type.isF32())
    storeWhole(runs, place);
  if (!block.hasVerdicts)
    return;

  SlabSample sample{
      .fewAreTerms = TestOp::create(
          builder, loc, isTerm(chunk, runs.front().row, runs.front().first)),
      .mayRoundTiny = isTaps()};
  for (const Run &next : runs)
    for (const Values &values : next.values)
      sample.all.append(values);
  for (const Values &values : runs.front().values)
    llvm::append_range(sample.few, ArrayRef(values).take_front(kSampled));
  Team subgroup(sample.fewAreTerms.getDefiningOp());
  SlabScale scale;
  if (block.type.isF32()) {
    scale = chooseScale(builder, loc, subgroup, sample, thread.recipe);
    storeHalves(runs, place, scale.scale);
  } else {
    scale.verdict =
        judgeFinite(builder, loc, subgroup, sample.all, thread.recipe);
  }
  StoreOp::create(
      builder, loc, scale.verdict, place.verdicts,
      Formulas{{place.number * block.countSubgroups() + thread.subgroup},
               {thread.member * -1}});
}

Values MatrixOperand::loadPair(const IndexExpr &chunk, const IndexExpr &row,
                               int64_t part, const IndexExpr &term) {
  Formulas place =
      locateElements(getPanel(chunk), row, term + part * block.chunk, 2);
  Value pair =
      LoadOp::create(builder, loc, panels.panels, place, 2).getResult(0);
  return toScalars(builder, builder.createOrFold<arith::BitcastOp>(
                                loc, withWidth(block.type, 2), pair));
}

} // namespace dspk::compiler
