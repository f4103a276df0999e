// What keeps an access inside its array.

#ifndef DSPK_PASSES_TRANSFORMS_GUARD_H
#define DSPK_PASSES_TRANSFORMS_GUARD_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// The bounds of a load or store that cannot be proved.
SmallVector<IndexExpr> getUnprovedBounds(Operation *access);

/// Moves the indices of a load with `edge clamp` into range.
void applyClamp(LoadOp load);

/// Whether an index multiplies a value from memory, and so needs 64 bits.
bool scalesLoadedIndex(KernelOp kernel);

/// Has the runtime refuse the launches in which one of `magnitudes` is too
/// large for an index.
void requireIndices(KernelOp kernel, ArrayRef<IndexExpr> magnitudes,
                    unsigned indexBits);

/// Whether `access` is an ordinary load or store, which surely reaches its
/// element whenever its block runs.
bool isPlainAccess(Operation *access);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_GUARD_H
