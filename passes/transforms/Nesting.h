// Where `parallel` may stand.

#ifndef DSPK_PASSES_TRANSFORMS_NESTING_H
#define DSPK_PASSES_TRANSFORMS_NESTING_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Leaves the body one `parallel`, with at most teams in it. What stood before
/// it moves inside. A `where` stays only if sizes and indices decide it, or its
/// team scans; any other becomes a branch.
LogicalResult nestInParallel(KernelOp kernel);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_NESTING_H
