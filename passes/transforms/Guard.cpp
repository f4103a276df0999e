#include "passes/transforms/Guard.h"

#include "passes/Passes.h"
#include "passes/Rewriting.h"
#include "passes/analysis/Ranges.h"

namespace dspk::compiler {

/// What sizes and indices may reach with 32 bits. Half of the range is left, so
/// that a loaded index which wraps when a size is added lands outside any
/// array.
static constexpr int64_t kNarrowLimit = 1 << 30;
/// The same with 64 bits.
static constexpr int64_t kWideLimit = int64_t{1} << 62;

static SmallVector<IndexExpr> getKnownFacts(Operation *access) {
  SmallVector<IndexExpr> facts = getFacts(access);
  llvm::append_range(facts, getFormulas(access).conditions);
  return facts;
}

SmallVector<IndexExpr> getUnprovedBounds(Operation *access) {
  Value array = getAccessedArray(access);
  if (auto scratch = array.getDefiningOp<ScratchOp>();
      scratch && scratch.getExact())
    return {};
  SmallVector<IndexExpr> facts = getKnownFacts(access), unproved;
  for (auto [index, size] :
       llvm::zip(getFormulas(access).indices, getShape(array)))
    for (const IndexExpr &bound : {index, lessThan(index, size)})
      if (!isProvable(bound, facts))
        unproved.push_back(bound);
  return unproved;
}

bool isPlainAccess(Operation *access) {
  return isa<LoadOp, StoreOp>(access) && !isLive(access) &&
         getFormulas(access).conditions.empty() &&
         getUnprovedBounds(access).empty();
}

void applyClamp(LoadOp load) {
  Formulas formulas = getFormulas(load);
  SmallVector<IndexExpr> facts = getKnownFacts(load);
  for (auto [index, size] :
       llvm::zip(formulas.indices, getShape(load.getArray()))) {
    if (isProvable(index, facts) && isProvable(lessThan(index, size), facts))
      continue;
    index = max(min(index, size - 1), 0);
    addCondition(formulas.conditions, lessThan(0, size));
  }
  setFormulas(load, formulas);
  load.setEdge(std::nullopt);
}

namespace {
/// Bounds the absolute value of an index, and of every step in computing it,
/// by the kernel's sizes.
struct Magnitudes {
  SmallVector<IndexExpr> found;
  /// Whether a value from memory is multiplied, so that no size bounds it.
  bool scalesData = false;

  static bool isData(const Atom &leaf) {
    Value value = leaf.getValue();
    if (!value)
      return false;
    if (std::optional<IndexExpr> count = getIterationCount(value))
      return isCountedByData(value, *count);
    return value.getType().isIndex() &&
           !isa<KernelOp>(value.getParentRegion()->getParentOp());
  }

  /// Only the author's loops count. Tiling multiplies the index of a loop that
  /// it has first divided.
  static bool isCountedByData(Value index, const IndexExpr &count) {
    auto kernel = index.getParentRegion()->getParentOfType<KernelOp>();
    auto outermost =
        dyn_cast<ParallelOp>(kernel.getBody()->findAncestorOpInBlock(
            *index.getParentBlock()->getParentOp()));
    return outermost && !outermost.getLevel() &&
           !getBound(count, Side::Upper, outermost);
  }

  /// A remainder is bounded by its divisor, whatever is divided.
  static bool isUnbounded(const Atom &atom) {
    auto hasUnbounded = [](const IndexExpr &expr) {
      return llvm::any_of(expr.getTerms(), [](const IndexExpr::Term &term) {
        return isUnbounded(term.atom);
      });
    };
    if (!atom.isCompound())
      return isData(atom);
    return hasUnbounded(atom.getRhs()) ||
           (atom.getKind() != Atom::Mod && hasUnbounded(atom.getLhs()));
  }

  IndexExpr of(const IndexExpr &expr) {
    IndexExpr sum = std::abs(expr.getOffset());
    for (const auto &[atom, factor] : expr.getTerms()) {
      if (std::abs(factor) > 1 ||
          (atom.getKind() == Atom::Mul && !isMasked(atom)))
        scalesData |= isUnbounded(atom);
      sum += of(atom) * std::abs(factor);
    }
    return sum;
  }

  static bool isMasked(const Atom &product) {
    auto isBoolean = [](const IndexExpr &e) {
      return e.getValue() && e.getValue().getType().isInteger(1);
    };
    return isBoolean(product.getLhs()) || isBoolean(product.getRhs());
  }

  IndexExpr of(const Atom &atom) {
    if (atom.getKind() == Atom::Lane)
      return 1;
    if (Value value = atom.getValue()) {
      if (std::optional<IndexExpr> count = getIterationCount(value))
        return of(*count);
      if (isVariable(atom))
        return 1;
      return isShapeSize(value) ? atom : max(atom, IndexExpr(atom) * -1);
    }
    IndexExpr lhs = add(atom.getLhs()), rhs = add(atom.getRhs());
    switch (atom.getKind()) {
    case Atom::Mul:
      return lhs * rhs;
    case Atom::FloorDiv:
      return floorDiv(lhs,
                      atom.getRhs().contains(isVariable) ? 1 : atom.getRhs()) +
             1;
    case Atom::Mod:
      return rhs;
    default:
      if (std::optional<int64_t> most = getConstantBound(atom, Side::Upper);
          most && atom.getKind() == Atom::Min && isProvable(atom))
        return *most;
      return max(lhs, rhs);
    }
  }

  static bool isVariable(const Atom &leaf) {
    return !isa<BlockArgument>(leaf.getValue()) ||
           !isa<KernelOp>(leaf.getValue().getParentRegion()->getParentOp());
  }

  IndexExpr add(const IndexExpr &expr) {
    IndexExpr magnitude = of(expr);
    auto exceeds = [](const IndexExpr &a, const IndexExpr &b) {
      IndexExpr gap = a - b;
      return gap.getOffset() >= 0 &&
             llvm::all_of(gap.getTerms(), [](auto &t) { return t.factor > 0; });
    };
    if (llvm::none_of(found, [&](auto &m) { return exceeds(m, magnitude); })) {
      llvm::erase_if(found, [&](auto &m) { return exceeds(magnitude, m); });
      found.push_back(magnitude);
    }
    return magnitude;
  }
};
} // namespace

static Magnitudes findMagnitudes(KernelOp kernel) {
  Magnitudes magnitudes;
  kernel.walk([&](Operation *op) {
    if (op->hasTrait<HasFormulas>())
      getFormulas(op).map(
          [&](const IndexExpr &e) { return magnitudes.add(e); });
    // A product may reach no formula, but a select, a cast or the next
    // iteration. A shift has no formula at all.
    if (isa<arith::MulIOp>(op) && op->getResult(0).getType().isIndex())
      magnitudes.add(IndexExpr::of(op->getResult(0)));
    if (isa<arith::ShLIOp>(op) && op->getResult(0).getType().isIndex())
      magnitudes.scalesData = true;
  });
  return magnitudes;
}

bool scalesLoadedIndex(KernelOp kernel) {
  return findMagnitudes(kernel).scalesData;
}

void requireIndices(KernelOp kernel, ArrayRef<IndexExpr> magnitudes,
                    unsigned indexBits) {
  SmallVector<IndexExpr> conditions;
  for (const IndexExpr &magnitude : magnitudes)
    addCondition(conditions,
                 (indexBits < 64 ? kNarrowLimit : kWideLimit) - magnitude);
  auto builder = OpBuilder::atBlockBegin(kernel.getBody());
  if (!conditions.empty())
    RequireOp::create(builder, kernel.getLoc(), conditions);
}

LogicalResult guard(KernelOp kernel, const Recipe &recipe) {
  pruneConditions(kernel);
  kernel.walk([](Operation *op) {
    auto load = dyn_cast<LoadOp>(op);
    // Clamps wait for partition, which takes them out of interior tiles.
    if (!getAccessedArray(op) || (load && load.getEdge() == Edge::Clamp))
      return;
    addConditions(op, getUnprovedBounds(op));
    if (load)
      load.setEdge(std::nullopt);
  });
  simplify(kernel);
  requireIndices(kernel, findMagnitudes(kernel).found, recipe.getIndexBits());
  return success();
}

} // namespace dspk::compiler
