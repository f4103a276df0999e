// An associative operation, on scalars, vectors and the lanes of vectors.

#ifndef DSPK_PASSES_TRANSFORMS_FOLD_H
#define DSPK_PASSES_TRANSFORMS_FOLD_H

#include "passes/Rewriting.h"

namespace dspk::compiler {

class Fold {
public:
  /// `add`, `min`, `max`, or a combiner of the kernel around `user`.
  Fold(Operation *user, StringRef name);

  StringRef getName() const { return name; }
  /// Whether terms may change places, and not only be grouped anew.
  bool commutes() const;

  Values getIdentity(OpBuilder &builder, Location loc, TypeRange types) const;
  /// Both lists are scalars, or both are vectors.
  Values apply(OpBuilder &builder, Location loc, ValueRange earlier,
               ValueRange later) const;

  /// Folds the lanes of vectors, in an order that is the same on every target.
  Values reduceLanes(OpBuilder &builder, Location loc, Values vectors) const;
  /// Gives each lane the fold of the lanes up to and including it.
  Values scanLanes(OpBuilder &builder, Location loc, Values vectors) const;
  /// Moves lanes up by `distance`, and fills the lowest with the identity.
  Values shiftLanes(OpBuilder &builder, Location loc, ValueRange vectors,
                    int64_t distance) const;

private:
  StringRef name;
  /// Null for a simple fold.
  CombinerOp combiner;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_FOLD_H
