#include "passes/analysis/Limits.h"

namespace dspk::compiler {

/// Loops and branches around an op. Several passes copy a body at each level.
static constexpr unsigned kMaxDepth = 24;
/// Passes see an index through the ops that compute it, and multiply it out.
/// This bounds the terms that they may then get...
static constexpr double kMaxTerms = 1 << 16;
/// ...and this how many ops deep they recurse.
static constexpr unsigned kMaxChain = 512;

static LogicalResult checkDepth(Operation *op) {
  unsigned depth = 0;
  for (Operation *outer = op->getParentOp(); !isa<KernelOp>(outer);
       outer = outer->getParentOp())
    if (++depth > kMaxDepth)
      return op->emitError("stands in more than ")
             << kMaxDepth << " loops and branches";
  return success();
}

namespace {
/// Bounds on an index as passes see it.
struct Expansion {
  double terms = 1;
  unsigned chain = 0;

  void add(Expansion other) {
    terms += other.terms;
    chain = std::max(chain, other.chain);
  }
};

struct Expansions {
  DenseMap<Value, Expansion> known;

  Expansion of(const IndexExpr &expr) const {
    Expansion sum{expr.getOffset() != 0 || expr.getTerms().empty() ? 1. : 0.};
    for (const auto &[atom, factor] : expr.getTerms())
      sum.add(atom.isCompound() ? join(of(atom.getLhs()), of(atom.getRhs()),
                                       atom.getKind() == Atom::Mul)
                                : known.lookup(atom.getValue()));
    return sum;
  }

  /// Each term of a product holds a term of both sides.
  static Expansion join(Expansion lhs, Expansion rhs, bool multiplies) {
    double product = lhs.terms * rhs.terms;
    lhs.add(rhs);
    lhs.terms = multiplies ? std::max(lhs.terms, product) : lhs.terms;
    return lhs;
  }

  LogicalResult add(Operation *op) {
    Expansion largest{0};
    if (op->hasTrait<HasFormulas>()) {
      Formulas formulas = getFormulasAsWritten(op);
      for (const IndexExpr &expr :
           llvm::concat<IndexExpr>(formulas.indices, formulas.conditions))
        largest.add(of(expr));
    } else if (isa<arith::AddIOp, arith::SubIOp, arith::MulIOp>(op) &&
               op->getResult(0).getType().isIndex()) {
      largest = join(known.lookup(op->getOperand(0)),
                     known.lookup(op->getOperand(1)), isa<arith::MulIOp>(op));
    }
    if (largest.terms > kMaxTerms)
      return op->emitError("has an index of more than ")
             << static_cast<int>(kMaxTerms) << " terms, once it is written out";
    if (++largest.chain > kMaxChain)
      return op->emitError("has an index that is computed in more than ")
             << kMaxChain << " steps";
    if (isa<IndexOp, arith::AddIOp, arith::SubIOp, arith::MulIOp>(op))
      known[op->getResult(0)] = largest;
    return success();
  }
};
} // namespace

LogicalResult checkLimits(KernelOp kernel) {
  Expansions expansions;
  WalkResult result =
      kernel.getBody()->walk<WalkOrder::PreOrder>([&](Operation *op) {
        return WalkResult(
            failure(failed(checkDepth(op)) || failed(expansions.add(op))));
      });
  return failure(result.wasInterrupted());
}

} // namespace dspk::compiler
