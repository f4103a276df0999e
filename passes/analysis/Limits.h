// How large a kernel may be. Each limit is far above what authors write, and
// keeps the compiler's time, memory or stack in bounds.

#ifndef DSPK_PASSES_ANALYSIS_LIMITS_H
#define DSPK_PASSES_ANALYSIS_LIMITS_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Checks how deep its loops and branches nest, and the size of its indices.
LogicalResult checkLimits(KernelOp kernel);

} // namespace dspk::compiler

#endif // DSPK_PASSES_ANALYSIS_LIMITS_H
