// What a phase touches of an array, as a box over its own indices.

#ifndef DSPK_PASSES_ANALYSIS_FOOTPRINT_H
#define DSPK_PASSES_ANALYSIS_FOOTPRINT_H

#include "passes/Rewriting.h"

namespace dspk::compiler {

/// A value's coordinates are the sums of a phase's indices that it depends on:
/// x[t0 + t + k, c0 + c] * gain[c0 + c] has the coordinates t + k and c. It can
/// be computed once for each point of the box that they span.
class Footprint {
public:
  explicit Footprint(ParallelOp phase) : phase(phase) {}

  /// Adds the coordinates of an expression or a value. Fails if it also depends
  /// on something that changes while the phase runs.
  LogicalResult add(const IndexExpr &expr);
  LogicalResult add(Value value);

  ArrayRef<IndexExpr> getCoordinates() const { return coordinates; }
  /// The coordinate that `index` moves with, if any.
  std::optional<size_t> findCoordinate(const IndexExpr &index) const;

  /// `expr` or `value` where the coordinates have the values `point`, built
  /// from what is outside the phase. `clones` remembers what has been built.
  IndexExpr evaluate(OpBuilder &builder, const IndexExpr &expr,
                     ArrayRef<IndexExpr> point, IRMapping &clones) const;
  Value evaluate(OpBuilder &builder, Value value, ArrayRef<IndexExpr> point,
                 IRMapping &clones) const;

private:
  bool isInside(Value value) const;
  /// The terms of `expr` that are indices of the phase.
  IndexExpr getOwnPart(const IndexExpr &expr) const;

  ParallelOp phase;
  SmallVector<IndexExpr> coordinates;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_ANALYSIS_FOOTPRINT_H
