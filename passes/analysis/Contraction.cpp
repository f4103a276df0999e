#include "passes/analysis/Contraction.h"

#include "passes/analysis/Ranges.h"
#include "passes/transforms/Ownership.h"
#include "passes/transforms/Team.h"

namespace dspk::compiler {

using Slice = llvm::SetVector<Operation *>;

namespace {
struct Product {
  unsigned result;
  std::array<Value, 2> factors;
  bool isNegated;
};
} // namespace

/// Adds the ops that `value` is computed from. Fails unless it could be
/// computed anywhere, from the axes alone.
static LogicalResult addSlice(Value value, Slice &slice) {
  Operation *op = value.getDefiningOp();
  if (!op) {
    auto loop = dyn_cast<LoopOp>(value.getParentBlock()->getParentOp());
    return success(!loop || value == loop.getIndex());
  }
  if (!slice.insert(op))
    return success();
  return success(isRepeatable(op) &&
                 llvm::all_of(op->getOperands(), [&](Value operand) {
                   return succeeded(addSlice(operand, slice));
                 }));
}

static bool uses(const Slice &slice, Value index) {
  return llvm::any_of(slice, [&](Operation *op) {
    return llvm::is_contained(op->getOperands(), index);
  });
}

/// Takes the next value of a sum apart, and counts in `kept` how often it has
/// the earlier one.
static LogicalResult addProducts(Value sum, bool isNegated, BlockArgument held,
                                 SmallVectorImpl<Product> &products,
                                 int &kept) {
  if (sum == held) {
    ++kept;
    return success(!isNegated);
  }
  Operation *op = sum.getDefiningOp();
  if (!op)
    return failure();
  auto addOperand = [&](unsigned position, bool flips = false) {
    return succeeded(addProducts(op->getOperand(position), isNegated != flips,
                                 held, products, kept));
  };
  if (isa<arith::AddFOp, arith::AddIOp, arith::SubFOp>(op))
    return success(addOperand(0) && addOperand(1, isa<arith::SubFOp>(op)));
  if (isa<arith::NegFOp>(op))
    return success(addOperand(0, /*flips=*/true));
  if (!isa<arith::MulFOp, arith::MulIOp, math::FmaOp>(op))
    return failure();

  Product product{held.getArgNumber() - 1,
                  {op->getOperand(0), op->getOperand(1)},
                  isNegated};
  for (Value &factor : product.factors) {
    if (auto negative = factor.getDefiningOp<arith::NegFOp>()) {
      factor = negative.getOperand();
      product.isNegated = !product.isNegated;
    } else if (isa<arith::MulIOp>(op)) {
      auto widened = factor.getDefiningOp<arith::ExtSIOp>();
      if (!widened || !widened.getIn().getType().isInteger(8))
        return failure();
      factor = widened.getIn();
    }
  }
  products.push_back(product);
  return success(!isa<math::FmaOp>(op) || addOperand(2));
}

/// The `step` if the slice sees `axis` and `inner` only as step * axis + inner.
static std::optional<int64_t> findStep(const Slice &slice, Value axis,
                                       Value inner) {
  std::optional<int64_t> step;
  auto agrees = [&](const IndexExpr &expr) {
    int64_t along = expr.getFactor(Atom(axis)),
            within = expr.getFactor(Atom(inner));
    IndexExpr rest =
        expr - IndexExpr(Atom(axis)) * along - IndexExpr(Atom(inner)) * within;
    if (within != 0 && !step)
      step = along / within;
    return !rest.uses(axis) && !rest.uses(inner) &&
           along == within * step.value_or(0);
  };
  for (Operation *op : slice) {
    bool isSound = !llvm::is_contained(op->getOperands(), axis) &&
                   !llvm::is_contained(op->getOperands(), inner);
    if (op->hasTrait<HasFormulas>()) {
      Formulas formulas = getFormulas(op);
      isSound = llvm::all_of(formulas.indices, agrees) &&
                llvm::all_of(formulas.conditions, agrees);
    }
    if (!isSound)
      return std::nullopt;
  }
  return step == 0 ? std::nullopt : step;
}

/// Moves an axis along which one side slides to the other, if that leaves the
/// first an axis.
static void findBand(Contraction &found, const std::array<Slice, 2> &slices) {
  for (unsigned side : {0, 1}) {
    Values &axes = found.sides[side].axes;
    for (Value *axis = axes.begin(); axes.size() > 1 && axis != axes.end();
         ++axis)
      if (std::optional<int64_t> step =
              findStep(slices[side], *axis, found.loop.getIndex())) {
        found.band = {*axis, *step, 1 - side};
        found.sides[1 - side].axes.push_back(*axis);
        axes.erase(axis);
        return;
      }
  }
}

static bool storesAlong(ParallelOp parallel, ValueRange axes) {
  return llvm::any_of(collect<StoreOp>(parallel), [&](StoreOp store) {
    int unit = getArrayType(store.getArray()).getUnitAxis();
    return unit >= 0 && llvm::any_of(axes, [&](Value axis) {
             return store.getIndices()[unit].uses(axis);
           });
  });
}

/// A count that differs between sums is mostly a slice's length, or what is
/// left for the last slice.
static std::optional<IndexExpr> findMost(LoopOp loop, ParallelOp parallel) {
  IndexExpr count = loop.getCount();
  if (!variesIn(count, parallel))
    return count;
  for (const auto &[atom, factor] : count.getTerms())
    if (count == atom && atom.getKind() == Atom::Min)
      for (const IndexExpr &most : {atom.getLhs(), atom.getRhs()})
        if (!variesIn(most, parallel))
          return most;
  return std::nullopt;
}

static std::optional<Contraction> recognise(LoopOp loop, ParallelOp parallel) {
  if (loop.getFold() != "add" || !llvm::all_equal(loop.getResultTypes()) ||
      !llvm::all_of(loop.getBody()->without_terminator(),
                    [](Operation &op) { return isRepeatable(&op); }) ||
      loop.getCount().contains(isComputed))
    return std::nullopt;
  if (!llvm::all_of(loop.getInitial(), [](Value initial) {
        return initial.getType().isInteger(32)
                   ? matchPattern(initial, m_Zero())
                   : matchPattern(initial, m_AnyZeroFloat());
      }))
    return std::nullopt;
  SmallVector<Product> products;
  for (auto [held, next] :
       llvm::zip(loop.getCarried(), loop.getYield()->getOperands()))
    if (int kept = 0;
        failed(addProducts(next, false, held, products, kept)) || kept != 1)
      return std::nullopt;

  // The first product decides which axes belong to which side.
  Contraction found{.loop = loop, .mostTerms = findMost(loop, parallel)};
  std::array<Slice, 2> slices;
  std::optional<Values> firstAxes;
  for (Product &product : products) {
    std::array<Slice, 2> own;
    for (auto [factor, slice] : llvm::zip(product.factors, own))
      if (!factor.getDefiningOp() || failed(addSlice(factor, slice)))
        return std::nullopt;
    Values axes = llvm::filter_to_vector(
        getAxes(parallel), [&](Value axis) { return uses(own[0], axis); });
    bool swaps = firstAxes && axes != firstAxes;
    firstAxes = firstAxes.value_or(axes);
    Contraction::Term term{product.result};
    for (unsigned side : {0, 1}) {
      Contraction::Side::Part part{product.factors[side ^ swaps],
                                   product.isNegated && side == 0};
      auto &parts = found.sides[side].parts;
      term.parts[side] = llvm::find(parts, part) - parts.begin();
      if (term.parts[side] == parts.size())
        parts.push_back(part);
      slices[side].insert_range(own[side ^ swaps]);
    }
    found.terms.push_back(term);
  }

  for (auto [position, side] : llvm::enumerate(found.sides)) {
    for (Value axis : getAxes(parallel)) {
      bool counts = loop.getCount().uses(axis);
      if (!counts && !uses(slices[position], axis))
        continue;
      side.inputs.push_back(axis);
      if (!counts && !uses(slices[1 - position], axis))
        side.axes.push_back(axis);
    }
    side.loads.insert_range(
        llvm::make_filter_range(slices[position], llvm::IsaPred<LoadOp>));
  }
  findBand(found, slices);
  if (found.sides[0].axes.empty() || found.sides[1].axes.empty())
    return std::nullopt;
  if (storesAlong(parallel, found.sides[0].axes)) {
    std::swap(found.sides[0], found.sides[1]);
    for (Contraction::Term &term : found.terms)
      std::swap(term.parts[0], term.parts[1]);
    if (found.band)
      found.band->side ^= 1;
  }
  return found;
}

std::optional<Contraction> Contraction::find(ParallelOp parallel) {
  // What follows the sum runs in whichever thread the unit leaves it.
  if (collect<ParallelOp>(parallel).size() > 1 ||
      !collect<ScratchOp>(parallel).empty() ||
      !findFloatAccumulations(parallel).empty())
    return std::nullopt;
  for (LoopOp loop : parallel.getOps<LoopOp>())
    if (std::optional<Contraction> found = recognise(loop, parallel))
      return found;
  return std::nullopt;
}

} // namespace dspk::compiler
