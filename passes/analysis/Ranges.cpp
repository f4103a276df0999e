// Both the bounds and the prover eliminate the innermost term of a sum first,
// by putting an end of its range in its place. Outer terms then still cancel:
// with k < K - t, the sum t + k is below K.

#include "passes/analysis/Ranges.h"

namespace dspk::compiler {

/// Steps that one proof may take. More would drop a few more guards from
/// deeply nested minima, and slow every compilation that has one.
static constexpr int kProofSteps = 256;

using Term = IndexExpr::Term;
using Predicate = function_ref<bool(const Atom &)>;

static Side flip(Side side) {
  return side == Side::Lower ? Side::Upper : Side::Lower;
}

unsigned getDepth(const Atom &atom) {
  unsigned deepest = 0;
  IndexExpr(atom).contains([&](const Atom &leaf) {
    if (!leaf.getValue()) {
      deepest = UINT16_MAX; // The lane is inside every loop.
      return true;
    }
    // A value that an op computes lies deeper than its block's arguments.
    unsigned depth = isa<OpResult>(leaf.getValue());
    for (Region *region = leaf.getValue().getParentRegion(); region;
         region = region->getParentRegion())
      depth += 2;
    deepest = std::max(deepest, depth);
    return false;
  });
  return deepest;
}

/// The innermost term that has a leaf satisfying `inside`, or null.
static const Term *findInnermost(const IndexExpr &expr, Predicate inside) {
  const Term *found = nullptr;
  auto rank = [](const Term &term) {
    return std::pair(getDepth(term.atom), term.atom.isCompound());
  };
  for (const Term &term : expr.getTerms())
    if (IndexExpr(term.atom).contains(inside) &&
        (!found || rank(term) > rank(*found)))
      found = &term;
  return found;
}

static bool isBoolean(Value value) {
  return value && getElementTypeOrSelf(value).isInteger(1);
}

/// The least that a launch may give a size, if anything bounds it.
static std::optional<int64_t> getLeast(Value size) {
  if (isShapeSize(size))
    return 0;
  if (!isa<KernelOp>(size.getParentRegion()->getParentOp()))
    return std::nullopt;
  for (RequireOp require : size.getParentBlock()->getOps<RequireOp>())
    for (const IndexExpr &condition : require.getConditions())
      if (std::optional<int64_t> least =
              (IndexExpr(Atom(size)) - condition).getConstant())
        return least;
  return std::nullopt;
}

namespace {
/// Eliminates the leaves that satisfy `inside`.
struct Bounder {
  Predicate inside;
  int64_t width = 0;

  std::optional<IndexExpr> bound(IndexExpr expr, Side side) const {
    while (const Term *innermost = findInnermost(expr, inside)) {
      auto [atom, factor] = *innermost;
      std::optional<IndexExpr> end =
          bound(atom, factor > 0 ? side : flip(side));
      if (!end)
        return std::nullopt;
      expr += (*end - atom) * factor;
    }
    return expr;
  }

  std::optional<IndexExpr> bound(const Atom &atom, Side side) const {
    if (atom.isCompound())
      return boundCompound(atom, side);
    Value value = atom.getValue();
    std::optional<IndexExpr> count = !value             ? IndexExpr(width)
                                     : isBoolean(value) ? IndexExpr(2)
                                     : width ? std::nullopt
                                             : getIterationCount(value);
    if (side == Side::Lower)
      return count ? 0 : getLeast(value);
    return count ? std::optional(*count - 1) : std::nullopt;
  }

  std::optional<IndexExpr> boundCompound(const Atom &atom, Side side) const {
    const IndexExpr &lhs = atom.getLhs(), &rhs = atom.getRhs();
    Atom::Kind kind = atom.getKind();
    if (kind == Atom::Mod && side == Side::Lower)
      return 0;
    std::optional<IndexExpr> left = bound(lhs, side), right = bound(rhs, side);
    switch (kind) {
    case Atom::Mod:
      return right ? std::optional(max(*right - 1, 0)) : std::nullopt;
    case Atom::FloorDiv:
      if (!left || rhs.contains(inside))
        return std::nullopt;
      return floorDiv(*left, rhs);
    case Atom::Mul:
      return boundProduct(lhs, rhs, side);
    default:
      if (left && right)
        return IndexExpr::combine(kind, *left, *right);
      // One side alone bounds a minimum from above, a maximum from below.
      if ((kind == Atom::Min) == (side == Side::Upper))
        return left ? left : right;
      return std::nullopt;
    }
  }

  /// The extreme of the products of the factors' ends.
  std::optional<IndexExpr> boundProduct(const IndexExpr &lhs,
                                        const IndexExpr &rhs, Side side) const {
    std::optional<IndexExpr> result;
    for (Side leftSide : {Side::Lower, Side::Upper})
      for (Side rightSide : {Side::Lower, Side::Upper}) {
        auto left = bound(lhs, leftSide), right = bound(rhs, rightSide);
        if (!left || !right)
          return std::nullopt;
        IndexExpr corner = *left * *right;
        result = !result               ? corner
                 : side == Side::Lower ? min(*result, corner)
                                       : max(*result, corner);
      }
    return result;
  }
};

struct Prover {
  int steps = kProofSteps;

  bool prove(const IndexExpr &expr) {
    const Term *innermost = findInnermost(expr, [](auto &) { return true; });
    if (!innermost)
      return expr.getOffset() >= 0;
    if (--steps < 0)
      return false;
    const Atom &atom = innermost->atom;
    int64_t factor = innermost->factor;
    IndexExpr rest = expr - IndexExpr(atom) * factor;
    auto with = [&](const IndexExpr &end) {
      return prove(rest + end * factor);
    };

    if (Value value = atom.getValue()) {
      if (isBoolean(value))
        return with(factor > 0 ? 0 : 1);
      if (std::optional<IndexExpr> count = getIterationCount(value))
        return with(factor > 0 ? 0 : *count - 1);
      std::optional<int64_t> least =
          factor > 0 ? getLeast(value) : std::nullopt;
      return least && with(*least);
    }
    if (!atom.isCompound())
      return factor > 0 && with(0);

    const IndexExpr &lhs = atom.getLhs(), &rhs = atom.getRhs();
    switch (atom.getKind()) {
    case Atom::Min:
    case Atom::Max:
      if ((atom.getKind() == Atom::Min) == (factor > 0))
        return with(lhs) && with(rhs);
      return with(lhs) || with(rhs);
    case Atom::Mod:
      return with(factor > 0 ? 0 : max(rhs - 1, 0));
    case Atom::FloorDiv:
      // d * (a floordiv d) lies between a - d + 1 and a, and a sum of integers
      // is not negative when d times it is above -d.
      if (std::optional<int64_t> d = rhs.getConstant())
        return prove(rest * *d + (factor > 0 ? lhs - *d + 1 : lhs) * factor +
                     *d - 1);
      return prove(lhs) && with(factor > 0 ? 0 : lhs);
    default:
      return proveProduct(lhs, rhs, factor, rest) ||
             proveProduct(rhs, lhs, factor, rest);
    }
  }

  /// rest + factor * index * scale >= 0
  bool proveProduct(const IndexExpr &index, const IndexExpr &scale,
                    int64_t factor, const IndexExpr &rest) {
    if (!prove(scale))
      return false;
    if (factor > 0)
      return prove(index) && prove(rest);
    Value value = index.getValue();
    auto count = value ? getIterationCount(value) : std::nullopt;
    return count && prove(rest + (*count - 1) * scale * factor);
  }
};
} // namespace

static bool isInside(const Atom &leaf, Operation *scope) {
  Value value = leaf.getValue();
  return !value || scope->isAncestor(value.getParentRegion()->getParentOp());
}

bool variesIn(const IndexExpr &expr, Operation *scope) {
  return expr.contains([&](const Atom &leaf) { return isInside(leaf, scope); });
}

std::optional<IndexExpr> getBound(const IndexExpr &expr, Side side,
                                  Operation *scope) {
  if (expr.contains([](const Atom &leaf) { return !leaf.getValue(); }))
    return std::nullopt;
  auto inside = [&](const Atom &leaf) { return isInside(leaf, scope); };
  return Bounder{inside}.bound(expr, side);
}

std::optional<IndexExpr> getLaneBound(const IndexExpr &expr, Side side,
                                      int64_t width) {
  auto varies = [](const Atom &leaf) {
    return !leaf.getValue() || getWidth(leaf.getValue().getType()) != 0;
  };
  return Bounder{varies, width}.bound(expr, side);
}

std::optional<int64_t> getConstantBound(const IndexExpr &expr, Side side) {
  if (expr.contains([](const Atom &leaf) { return !leaf.getValue(); }))
    return std::nullopt;
  auto all = [](const Atom &) { return true; };
  std::optional<IndexExpr> bound = Bounder{all}.bound(expr, side);
  return bound ? bound->getConstant() : std::nullopt;
}

bool isProvable(const IndexExpr &condition, ArrayRef<IndexExpr> facts) {
  return Prover().prove(condition) ||
         llvm::any_of(facts, [&](const IndexExpr &fact) {
           return Prover().prove(condition - fact);
         });
}

SmallVector<IndexExpr> getFacts(Operation *op) {
  SmallVector<IndexExpr> facts;
  for (; Operation *parent = op->getParentOp(); op = parent) {
    auto branch = dyn_cast<scf::IfOp>(parent);
    if (!branch || op->getParentRegion() != &branch.getThenRegion())
      continue;
    if (auto test = branch.getCondition().getDefiningOp<TestOp>())
      llvm::append_range(facts, test.getConditions());
  }
  return facts;
}

void addCondition(SmallVectorImpl<IndexExpr> &conditions, IndexExpr condition) {
  // a floordiv d + b >= 0 is a + d * b >= 0, which needs no division.
  for (const auto &[atom, factor] : condition.getTerms())
    if (atom.getKind() == Atom::FloorDiv && factor == 1)
      if (std::optional<int64_t> divisor = atom.getRhs().getConstant())
        return addCondition(conditions,
                            atom.getLhs() + (condition - atom) * *divisor);
  if (condition.getConstant().value_or(-1) >= 0)
    return;
  for (IndexExpr &known : conditions)
    if (std::optional<int64_t> gap = (condition - known).getConstant()) {
      if (*gap < 0)
        known = condition;
      return;
    }
  conditions.push_back(std::move(condition));
}

} // namespace dspk::compiler
