// Recognises the loops that are matrix products.

#ifndef DSPK_PASSES_ANALYSIS_CONTRACTION_H
#define DSPK_PASSES_ANALYSIS_CONTRACTION_H

#include "passes/Rewriting.h"

namespace dspk::compiler {

/// A sum of products whose two factors each depend on only some of the parallel
/// axes, as in c[i, j] = sum over k of a[i, k] * b[k, j]. A factor may be any
/// formula of the kernel's inputs.
struct Contraction {
  /// One of the two operands.
  struct Side {
    /// Its values in one iteration. A complex operand has several.
    struct Part {
      Value value;
      bool isNegated = false;
      bool operator==(const Part &) const = default;
    };
    SmallVector<Part> parts;
    /// The parallel axes that only this side depends on.
    Values axes;
    /// Those that it depends on in any way. Taps do not depend on their band's.
    Values inputs;
    /// The loads that its parts are computed from.
    llvm::SetVector<Operation *> loads;
  };

  /// A product that is added to one of the loop's results.
  struct Term {
    unsigned result;
    /// A position among the parts of each side.
    std::array<unsigned, 2> parts;
  };

  /// A filter's sum of h[k] * x[step * t + k] is also the sum over s of
  /// h[s - step * t] * x[s]. That makes t an axis of the taps, whose matrix is
  /// empty outside a band.
  struct Band {
    Value axis;
    int64_t step;
    /// The side of the taps, among whose axes `axis` is listed.
    unsigned side;
  };

  /// The first contraction that stands directly in the specialized `parallel`.
  static std::optional<Contraction> find(ParallelOp parallel);

  /// The type of the sums: `f32`, `f64`, or `i32` for products of `i8`.
  Type getType() const { return LoopOp(loop).getType(0); }

  LoopOp loop;
  /// A bound on its count by the sizes alone, if one is evident.
  std::optional<IndexExpr> mostTerms;
  /// The second side has the axis along which results are stored, if any does.
  std::array<Side, 2> sides;
  SmallVector<Term> terms;
  std::optional<Band> band;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_ANALYSIS_CONTRACTION_H
