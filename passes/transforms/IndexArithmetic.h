// Index expressions and conditions as `arith` ops.

#ifndef DSPK_PASSES_TRANSFORMS_INDEXARITHMETIC_H
#define DSPK_PASSES_TRANSFORMS_INDEXARITHMETIC_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Whether `leaf` is a value with a number of its own for each lane.
inline bool isVector(const Atom &leaf) {
  return leaf.getValue() && getWidth(leaf.getValue().getType()) != 0;
}

/// Whether the lanes of a vector give `expr` different values.
bool variesByLane(const IndexExpr &expr);

/// Builds at its builder's insertion point. A width of 0 means a scalar.
class IndexArithmetic {
public:
  IndexArithmetic(OpBuilder &builder, Location loc)
      : builder(builder), loc(loc) {}

  Value compute(const IndexExpr &expr, int64_t width = 0);
  /// Whether all of `conditions` hold.
  Value test(ArrayRef<IndexExpr> conditions, int64_t width = 0);
  /// The same on scalars, with one comparison for both ends of an axis.
  Value testRanges(ArrayRef<IndexExpr> conditions);
  enum class Lanes : uint8_t { All, Some };
  /// Whether they hold in those lanes, as a scalar. `Some` may also be true
  /// where each holds in another lane.
  Value testLanes(Lanes lanes, ArrayRef<IndexExpr> conditions, int64_t width);
  /// What `expr` is in one lane.
  IndexExpr atLane(const IndexExpr &expr, int64_t lane);

private:
  Value computeAtom(const Atom &atom, int64_t width);
  Value divide(const Atom &atom, int64_t width);
  Value testOne(const IndexExpr &condition, int64_t width);
  Value constant(int64_t value, int64_t width);
  Value getLanes(Type element, int64_t factor, int64_t width);

  template <typename OpT, typename... Args>
  Value make(Args... args) {
    return builder.createOrFold<OpT>(loc, args...);
  }

  OpBuilder &builder;
  Location loc;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_INDEXARITHMETIC_H
