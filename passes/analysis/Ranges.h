// Bounds of index expressions, from the loops and tests around them.

#ifndef DSPK_PASSES_ANALYSIS_RANGES_H
#define DSPK_PASSES_ANALYSIS_RANGES_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

enum class Side : uint8_t { Lower, Upper };

/// Whether `leaf` is neither a size nor an index, but comes from data.
inline bool isComputed(const Atom &leaf) {
  return isa_and_present<OpResult>(leaf.getValue());
}

/// Whether `expr` uses a value that is defined inside `scope`.
bool variesIn(const IndexExpr &expr, Operation *scope);

/// A bound on `expr` over all iterations inside `scope`, in terms of values
/// from outside it. Nothing if data decides it.
std::optional<IndexExpr> getBound(const IndexExpr &expr, Side side,
                                  Operation *scope);

/// A bound on `expr` over the lanes of a vector, in terms of scalars.
std::optional<IndexExpr> getLaneBound(const IndexExpr &expr, Side side,
                                      int64_t width);

/// A bound that holds in every launch.
std::optional<int64_t> getConstantBound(const IndexExpr &expr, Side side);

/// Whether `condition` holds wherever its values exist and `facts` hold.
bool isProvable(const IndexExpr &condition, ArrayRef<IndexExpr> facts = {});

/// What the tests around `op` have established.
SmallVector<IndexExpr> getFacts(Operation *op);

/// Adds `condition` to a list that must all hold, keeping only the stronger of
/// two that differ by a constant.
void addCondition(SmallVectorImpl<IndexExpr> &conditions, IndexExpr condition);

/// Orders values by how deep in loops they are defined.
unsigned getDepth(const Atom &atom);

} // namespace dspk::compiler

#endif // DSPK_PASSES_ANALYSIS_RANGES_H
