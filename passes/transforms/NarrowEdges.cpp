// No CPU gathers numbers of 8 or 16 bits, and only AVX-512 masks their loads
// and stores. Taken lane by lane, the two ends of a row of 1000 bytes would
// cost more than all the rest of it.

#include "passes/transforms/NarrowEdges.h"

#include "passes/Rewriting.h"
#include "passes/transforms/IndexArithmetic.h"

namespace dspk::compiler {

/// How far `expr` moves from lane to lane, if that is constant.
static std::optional<int64_t> getLaneStep(const IndexExpr &expr) {
  int64_t step = expr.getFactor(Atom::lane());
  if (variesByLane(expr - IndexExpr(Atom::lane()) * step))
    return std::nullopt;
  return step;
}

static bool isContiguous(ArrayRef<IndexExpr> indices, ArrayType type) {
  return type.getUnitAxis() >= 0 &&
         llvm::all_of(llvm::enumerate(indices), [&](const auto &index) {
           return getLaneStep(index.value()) ==
                  (std::cmp_equal(index.index(), type.getUnitAxis()) ? 1 : 0);
         });
}

/// The atom of `kind` that `expr` is, if it is nothing else.
static const Atom *getSole(const IndexExpr &expr, Atom::Kind kind) {
  if (expr.getTerms().size() != 1)
    return nullptr;
  const Atom &atom = expr.getTerms().front().atom;
  return atom.getKind() == kind && expr == atom ? &atom : nullptr;
}

/// Makes a load at max(min(i, last), 0) a guarded one at i, whose lanes outside
/// take the element at their end.
static void splitClamp(LoadOp load) {
  Value array = load.getArray();
  ArrayType type = getArrayType(array);
  Formulas formulas = getFormulas(load);
  if (type.getUnitAxis() < 0 || llvm::any_of(formulas.conditions, variesByLane))
    return;
  auto at = [&](const IndexExpr &index, ArrayRef<IndexExpr> conditions) {
    Formulas moved = formulas;
    moved.indices[type.getUnitAxis()] = index;
    llvm::append_range(moved.conditions, conditions);
    return moved;
  };
  const Atom *raised = getSole(formulas.indices[type.getUnitAxis()], Atom::Max);
  const Atom *capped = raised && raised->getRhs() == 0
                           ? getSole(raised->getLhs(), Atom::Min)
                           : nullptr;
  if (!capped || variesByLane(capped->getRhs()) ||
      !isContiguous(at(capped->getLhs(), {}).indices, type))
    return;

  OpBuilder builder(load);
  Location loc = load.getLoc();
  int64_t width = getAccessWidth(load);
  const IndexExpr &index = capped->getLhs(), &last = capped->getRhs();
  Value result = LoadOp::create(builder, loc, array,
                                at(index, {index, last - index}), width)
                     .getResult(0);
  // An end is read only if its outermost lane is past it, as before.
  auto fill = [&](const IndexExpr &end, const IndexExpr &isPast, int64_t lane) {
    Value element =
        LoadOp::create(builder, loc, array,
                       at(end, isPast.replace(Atom::lane(), lane)), 0)
            .getResult(0);
    Value lanes = TestOp::create(builder, loc, isPast, width);
    result = arith::SelectOp::create(
        builder, loc, lanes, broadcast(builder, element, width), result);
  };
  fill(max(last, 0), lessThan(last, index), width - 1);
  fill(0, lessThan(index, 0), 0);
  replaceOp(load, result);
}

namespace {
/// Passes a guarded access through a buffer, if the lanes that it takes are one
/// run. Any run is two pieces of a power of two, which may overlap.
class RunMover {
public:
  explicit RunMover(Operation *access)
      : access(access), builder(access), loc(access->getLoc()),
        array(getAccessedArray(access)), width(getAccessWidth(access)),
        end(width) {}

  /// Tells whether the access is a run that may be less than its vector.
  bool findRun();
  void rewrite();

private:
  struct Place {
    Value array;
    Formulas formulas;
  };

  Value load(const Place &place, int64_t lanes) {
    return LoadOp::create(builder, loc, place.array, place.formulas, lanes)
        .getResult(0);
  }
  void store(Value value, const Place &place) {
    StoreOp::create(builder, loc, value, place.array, place.formulas);
  }
  void ifAtLeast(int64_t lanes, function_ref<void()> then,
                 function_ref<void()> otherwise);
  void movePiece(const Place &from, const Place &to, const IndexExpr &first,
                 int64_t piece);
  void movePart(const Place &from, const Place &to, int64_t piece);
  void move(const Place &from, const Place &to);
  void startEarly();

  Operation *access;
  OpBuilder builder;
  Location loc;
  Value array;
  int64_t width;
  /// Without the conditions that `begin` and `end` stand for.
  Formulas formulas;
  IndexExpr begin, end;
};
} // namespace

bool RunMover::findRun() {
  formulas = getFormulas(access);
  for (const IndexExpr &condition : std::exchange(formulas.conditions, {})) {
    std::optional<int64_t> step = getLaneStep(condition);
    if (step == 0)
      formulas.conditions.push_back(condition);
    else if (step == 1)
      begin = max(begin, IndexExpr(Atom::lane()) - condition);
    else if (step == -1)
      end = min(end, condition + Atom::lane() + 1);
    else
      return false;
  }
  return (begin != 0 || end != width) &&
         isContiguous(formulas.indices, getArrayType(array));
}

/// Moves `piece` lanes, from lane `first` on.
void RunMover::movePiece(const Place &from, const Place &to,
                         const IndexExpr &first, int64_t piece) {
  IndexExpr lanes = piece == 1 ? first : first + Atom::lane();
  auto shift = [&](const Place &place) -> Place {
    return {place.array, place.formulas.map([&](const IndexExpr &expr) {
              return expr.replace(Atom::lane(), lanes);
            })};
  };
  store(load(shift(from), piece == 1 ? 0 : piece), shift(to));
}

/// Moves a run of at least one lane, and fewer than twice `piece`.
void RunMover::movePart(const Place &from, const Place &to, int64_t piece) {
  if (piece == 1)
    return movePiece(from, to, begin, 1);
  ifAtLeast(
      piece,
      [&] {
        movePiece(from, to, begin, piece);
        movePiece(from, to, end - piece, piece);
      },
      [&] { movePart(from, to, piece / 2); });
}

void RunMover::move(const Place &from, const Place &to) {
  ifAtLeast(
      width, [&] { movePiece(from, to, 0, width); },
      [&] { ifAtLeast(1, [&] { movePart(from, to, width / 2); }, [] {}); });
}

void RunMover::ifAtLeast(int64_t lanes, function_ref<void()> then,
                         function_ref<void()> otherwise) {
  auto withoutResults = [](function_ref<void()> fill) {
    return [fill] {
      fill();
      return Values();
    };
  };
  createIfElse(builder, loc, TestOp::create(builder, loc, end - begin - lanes),
               {}, withoutResults(then), withoutResults(otherwise));
}

/// A load of what was just stored in pieces waits until those reach the cache.
/// So that a block waits once, its buffers are filled first where they can be.
void RunMover::startEarly() {
  Block *block = access->getBlock();
  if (getArrayType(array).getAccess() == Access::In &&
      !getFormulas(access).contains([&](const Atom &leaf) {
        Operation *source =
            leaf.getValue() ? leaf.getValue().getDefiningOp() : nullptr;
        return source && source->getBlock() == block;
      }))
    builder.setInsertionPointToStart(block);
}

void RunMover::rewrite() {
  Type element = getArrayType(array).getSignlessElement();
  if (!isWrite(access))
    startEarly();
  Place memory{array, formulas},
      buffer{ScratchOp::create(builder, loc, element, /*complex=*/false, width),
             {.indices = {Atom::lane()}}};
  if (isWrite(access)) {
    store(getPlainOperands(access).back(), buffer);
    move(buffer, memory);
    return access->erase();
  }
  store(createInteger(builder, loc, withWidth(element, width), 0), buffer);
  move(memory, buffer);
  builder.setInsertionPoint(access);
  replaceOp(access, load(buffer, width));
}

void splitNarrowEdges(KernelOp kernel, const Machine &machine) {
  auto isNarrow = [&](Operation *op) {
    return isa<LoadOp, StoreOp>(op) &&
           getArrayType(getAccessedArray(op)).getElementBytes() < kWordBytes &&
           isLongVector(getAccessWidth(op), machine);
  };
  for (LoadOp load : collect<LoadOp>(kernel))
    if (isNarrow(load))
      splitClamp(load);
  if (!buffersRowEnds(machine))
    return;
  for (Operation *op : collect<Operation *>(kernel))
    if (isNarrow(op))
      if (RunMover mover(op); mover.findRun())
        mover.rewrite();
}

} // namespace dspk::compiler
