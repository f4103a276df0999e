// How large a kernel may be. Each limit is far above what authors write, and
// keeps the compiler's time, memory or stack in bounds.

#ifndef DSPK_PASSES_ANALYSIS_LIMITS_H
#define DSPK_PASSES_ANALYSIS_LIMITS_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Blames `op` if a kernel of `count` ops is too long.
LogicalResult checkOpCount(Operation *op, size_t count);

/// Blames `op` if too many loops and branches stand around it.
LogicalResult checkDepth(Operation *op);

/// Checks both for all of `kernel`, and the size of its index expressions.
LogicalResult checkLimits(KernelOp kernel);

} // namespace dspk::compiler

#endif // DSPK_PASSES_ANALYSIS_LIMITS_H
