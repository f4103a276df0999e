#include "passes/transforms/JamLoops.h"

#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"

namespace dspk::compiler {

static int64_t getLargestDivisor(int64_t number) {
  int64_t factor = 2;
  while (number % factor != 0)
    ++factor;
  return number / factor;
}

void unrollLoop(LoopOp loop) {
  int64_t step = static_cast<int64_t>(loop.getUnroll());
  if (step <= 1)
    return;
  OpBuilder builder(loop);
  IndexExpr total = loop.getCount();
  if (!isProvable(total))
    total = max(total, 0);
  Values values = loop.getInitial();
  IndexExpr start = 0, count = floorDiv(total, step);
  while (true) {
    LoopOp part =
        createLoop(builder, loop.getLoc(), getName(loop.getIndex()), count,
                   values, [&](const IndexExpr &index, ValueRange initial) {
                     Values carried = initial;
                     for (int64_t i = 0; i < step; ++i)
                       carried = cloneIteration(
                           builder, loop, start + index * step + i, carried);
                     return carried;
                   });
    part.setFlagsAttr(loop.getFlagsAttr());
    values = part.getResults();
    if (step == 1)
      break;
    int64_t smaller = getLargestDivisor(step);
    start = floorDiv(total, step) * step;
    count = mod(floorDiv(total, smaller), step / smaller);
    step = smaller;
  }
  replaceOp(loop, values);
}

namespace {
/// Finds, for values of a loop's body, the value of this iteration that they
/// will equal in the next.
class Window {
public:
  explicit Window(LoopOp loop) : loop(loop) {
    for (Operation &op : loop.getBody()->without_terminator())
      if (Operation *twin = findTwin(op))
        next.map(op.getResults(), twin->getResults());
  }

  /// The values worth carrying: those that are not only used to compute others
  /// that are carried.
  Values getCarried() {
    Values carried;
    for (Operation &op : *loop.getBody())
      for (Value result : op.getResults())
        if (moves(result) &&
            !llvm::all_of(result.getUsers(), [&](Operation *user) {
              return user->getNumResults() > 0 && moves(user->getResult(0));
            }))
          carried.push_back(result);
    return carried;
  }

  Value getNext(Value value) const { return next.lookup(value); }

private:
  bool moves(Value value) const { return next.lookupOrDefault(value) != value; }

  bool isKnown(Value value) {
    return next.contains(value) || value.getParentBlock() != loop.getBody();
  }

  Operation *findTwin(Operation &op) {
    auto load = dyn_cast<LoadOp>(op);
    if (load ? writes(loop, load.getArray()) : !isRepeatable(&op))
      return nullptr;
    bool indexed = op.hasTrait<HasFormulas>();
    if (!llvm::all_of(op.getOperands(), [&](Value operand) {
          return isKnown(operand) || (indexed && operand == loop.getIndex());
        }))
      return nullptr;

    Atom index(loop.getIndex());
    Formulas shifted;
    if (indexed)
      shifted = getFormulas(&op).map([&](const IndexExpr &expr) {
        return expr.remap(next).replace(index, IndexExpr(index) + 1);
      });
    Values operands = llvm::map_to_vector(
        indexed ? getPlainOperands(&op) : op.getOperands(),
        [&](Value operand) { return next.lookupOrDefault(operand); });
    for (Operation &other : *loop.getBody()) {
      if (other.getName() != op.getName() ||
          other.getResultTypes() != op.getResultTypes())
        continue;
      if (indexed ? llvm::equal(getPlainOperands(&other), operands) &&
                        getFormulas(&other) == shifted
                  : llvm::equal(other.getOperands(), operands) &&
                        other.getAttrDictionary() == op.getAttrDictionary())
        return &other;
    }
    return nullptr;
  }

  LoopOp loop;
  IRMapping next;
};
} // namespace

void rollWindow(LoopOp loop) {
  Window window(loop);
  Values rolled = window.getCarried();
  if (rolled.empty()) {
    loop.emitRemark(
        "no rolling window: no iteration repeats a load of the last");
    return;
  }
  OpBuilder builder(loop);
  Location loc = loop.getLoc();
  auto fill = [&] {
    IRMapping first;
    first.map(loop.getIndex(), IndexOp::create(builder, loc, 0));
    Values initial = loop.getInitial();
    for (Value value : rolled)
      initial.push_back(cloneSlice(
          builder, value,
          [&](Value v) { return v.getParentBlock() == loop.getBody(); },
          first));
    LoopOp rolling =
        createLoop(builder, loc, getName(loop.getIndex()), loop.getCount(),
                   initial, [&](const IndexExpr &index, ValueRange carried) {
                     IRMapping mapping;
                     mapping.map(loop.getIndex(), index.getValue());
                     mapping.map(loop.getCarried(), carried);
                     Values yielded =
                         cloneBody(builder, *loop.getBody(), mapping);
                     for (Value value : rolled)
                       yielded.push_back(mapping.lookup(window.getNext(value)));
                     for (auto [value, kept] :
                          llvm::zip(rolled, carried.take_back(rolled.size()))) {
                       Value repeated = mapping.lookup(value);
                       repeated.replaceAllUsesWith(kept);
                       llvm::replace(yielded, repeated, kept);
                     }
                     return yielded;
                   });
    rolling.setFlagsAttr(loop.getFlagsAttr());
    rolling.setUnroll(loop.getUnroll());
    return Values(rolling.getResults().take_front(loop.getNumResults()));
  };
  // The window's first loads are in range only if the loop runs at all.
  Value runs = TestOp::create(builder, loc, lessThan(0, loop.getCount()));
  replaceOp(loop, createIf(builder, loc, runs, loop.getInitial(), fill));
}

} // namespace dspk::compiler
