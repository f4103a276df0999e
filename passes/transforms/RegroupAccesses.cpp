#include "passes/transforms/RegroupAccesses.h"

#include "passes/Rewriting.h"
#include "passes/transforms/IndexArithmetic.h"

namespace dspk::compiler {

/// Whether `access` and `other` must keep their order.
static bool conflicts(Operation *access, Operation *other) {
  if (other->getNumRegions() > 0 || isa<BarrierOp>(other))
    return true;
  if (getAccessedArray(access) != getAccessedArray(other) ||
      (isa<LoadOp>(access) && isa<LoadOp>(other)))
    return false;
  // Different lanes of one tile are independent iterations.
  Attribute tile = access->getDiscardableAttr(kTileMark);
  bool lanesAreApart = tile && tile == other->getDiscardableAttr(kTileMark);
  for (auto [a, b] :
       llvm::zip(getFormulas(access).indices, getFormulas(other).indices))
    if ((a - b).getConstant().value_or(0) != 0 &&
        (lanesAreApart || !variesByLane(a)))
      return false;
  return true;
}

void batchLoads(Block &block) {
  auto isGlobalLoad = [](Operation *op) {
    return isa<LoadOp>(op) && isa<BlockArgument>(op->getOperand(0));
  };
  for (Operation &load : llvm::make_early_inc_range(block)) {
    if (!isGlobalLoad(&load))
      continue;
    Operation *above = &load;
    for (Operation *op = load.getPrevNode(); op; op = op->getPrevNode()) {
      if (isGlobalLoad(op) || conflicts(&load, op) ||
          llvm::any_of(load.getOperands(),
                       [&](Value v) { return v.getDefiningOp() == op; }))
        break;
      above = op;
    }
    if (above != &load)
      load.moveBefore(above);
  }
}

/// Swaps the off-diagonal quarters of ever larger sub-squares.
static void transpose(OpBuilder &builder, Location loc, Values &rows) {
  int64_t width = std::ssize(rows);
  for (int64_t half = 1; half < width; half *= 2) {
    SmallVector<int64_t> low, high;
    for (int64_t lane = 0; lane < width; ++lane) {
      low.push_back((lane & half) != 0 ? width + lane - half : lane);
      high.push_back(low.back() + half);
    }
    for (int64_t row = 0; row < width; ++row) {
      if ((row & half) != 0)
        continue;
      Value a = rows[row], b = rows[row + half];
      rows[row] = vector::ShuffleOp::create(builder, loc, a, b, low);
      rows[row + half] = vector::ShuffleOp::create(builder, loc, a, b, high);
    }
  }
}

namespace {
/// An access whose lanes go down a column.
struct Column {
  Operation *op;
  /// Its indices, less the constant along the row.
  SmallVector<IndexExpr, 2> indices;
  int64_t position;
};
} // namespace

static std::optional<Column> asColumn(Operation &op) {
  Value array = getAccessedArray(&op);
  if (!array || isa<AccumulateOp>(op) || isLive(&op) ||
      getAccessWidth(&op) == 0 || getArrayType(array).getUnitAxis() < 0)
    return std::nullopt;
  Formulas formulas = getFormulas(&op);
  IndexExpr &along = formulas.indices[getArrayType(array).getUnitAxis()];
  // Rows may also lie along the contiguous axis, a launch's size apart.
  if (along.getFactor(Atom::lane()) != 0 || formulas.contains(isVector) ||
      llvm::none_of(formulas.indices, variesByLane))
    return std::nullopt;
  int64_t position = along.getOffset();
  along = along - position;
  return Column{&op, formulas.indices, position};
}

/// Where all of a square can happen: loads at the first, stores at the last.
/// Null if something in between forbids it.
static Operation *findMeetingPoint(ArrayRef<Column> square) {
  auto [first, last] = std::minmax_element(
      square.begin(), square.end(), [](const Column &a, const Column &b) {
        return a.op->isBeforeInBlock(b.op);
      });
  bool loads = isa<LoadOp>(first->op);
  for (const Column &column : square) {
    Operation *from = loads ? first->op : column.op,
              *to = loads ? column.op : last->op;
    for (Operation *op = from; op != to->getNextNode(); op = op->getNextNode())
      if (op != column.op && conflicts(column.op, op))
        return nullptr;
  }
  return loads ? first->op : last->op;
}

/// The conditions of a square's first column, each with what it gains along a
/// row, as a function of the lane. Nothing if the columns have no such form.
static std::optional<SmallVector<std::pair<IndexExpr, IndexExpr>>>
findRowConditions(ArrayRef<Column> square) {
  auto all = llvm::map_to_vector(square, [](const Column &column) {
    return getFormulas(column.op).conditions;
  });
  if (!llvm::all_equal(llvm::map_range(all, [](auto &c) { return c.size(); })))
    return std::nullopt;
  SmallVector<std::pair<IndexExpr, IndexExpr>> found;
  for (auto [i, first] : llvm::enumerate(all.front())) {
    // Several neighbouring columns may come from one iteration.
    int64_t run = 0, step = 0;
    for (auto [column, conditions] : llvm::enumerate(all)) {
      std::optional<int64_t> gain = (conditions[i] - first).getConstant();
      auto position = static_cast<int64_t>(column);
      if (gain && *gain != 0 && run == 0)
        std::tie(run, step) = std::pair(position, *gain);
      if (gain != (run == 0 ? 0 : position / run * step))
        return std::nullopt;
    }
    found.emplace_back(
        first, floorDiv(Atom::lane(), std::max<int64_t>(run, 1)) * step);
  }
  return found;
}

/// Tells whether it could.
static bool replaceSquare(ArrayRef<Column> square) {
  auto conditions = findRowConditions(square);
  Operation *place = conditions ? findMeetingPoint(square) : nullptr;
  if (!place)
    return false;
  OpBuilder builder(place);
  Location loc = place->getLoc();
  Value array = getAccessedArray(place);
  ArrayType type = getArrayType(array);
  int64_t width = std::ssize(square);
  place->emitRemark("transposed in registers, in place of ")
      << (isa<LoadOp>(place) ? "gathers" : "scatters");
  auto getRow = [&](int64_t row) {
    Formulas formulas =
        Formulas{square.front().indices, {}}.map([&](const IndexExpr &index) {
          return index.replace(Atom::lane(), row);
        });
    formulas.indices[type.getUnitAxis()] +=
        IndexExpr(Atom::lane()) + square.front().position;
    for (const auto &[first, gain] : *conditions)
      formulas.conditions.push_back(first.replace(Atom::lane(), row) + gain);
    return formulas;
  };
  SmallVector<Values, 2> parts(type.getParts());
  for (auto [i, column] : llvm::enumerate(square)) {
    auto store = dyn_cast<StoreOp>(column.op);
    Values values =
        store ? Values(store.getValues())
              : Values(LoadOp::create(builder, loc, array,
                                      getRow(static_cast<int64_t>(i)), width)
                           .getResults());
    for (auto [part, value] : llvm::zip(parts, values))
      part.push_back(value);
  }
  for (Values &part : parts)
    transpose(builder, loc, part);
  for (int64_t i = 0; i < width; ++i) {
    Values values =
        llvm::map_to_vector(parts, [&](const Values &part) { return part[i]; });
    if (isa<StoreOp>(place))
      StoreOp::create(builder, loc, values, array, getRow(i));
    else
      square[i].op->replaceAllUsesWith(values);
  }
  for (const Column &column : square)
    column.op->erase();
  return true;
}

void transposeSquares(Block &block) {
  std::vector<std::vector<Column>> groups;
  for (Operation &op : block) {
    std::optional<Column> column = asColumn(op);
    if (!column)
      continue;
    auto group = llvm::find_if(groups, [&](const std::vector<Column> &members) {
      Operation *other = members.front().op;
      return other->getName() == op.getName() &&
             getAccessedArray(other) == getAccessedArray(&op) &&
             getAccessWidth(other) == getAccessWidth(&op) &&
             members.front().indices == column->indices;
    });
    (group == groups.end() ? groups.emplace_back() : *group).push_back(*column);
  }
  for (std::vector<Column> &group : groups) {
    llvm::stable_sort(group, [](const Column &a, const Column &b) {
      return a.position < b.position;
    });
    auto width = static_cast<size_t>(getAccessWidth(group.front().op));
    for (ArrayRef<Column> rest = group; rest.size() >= width;) {
      ArrayRef<Column> square = rest.take_front(width);
      bool consecutive =
          llvm::all_of(llvm::seq<size_t>(1, width), [&](size_t i) {
            return square[i].position == square[i - 1].position + 1;
          });
      rest = rest.drop_front(consecutive && replaceSquare(square) ? width : 1);
    }
  }
}

} // namespace dspk::compiler
