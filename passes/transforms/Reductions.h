// The language's many kinds of fold, in terms of few.

#ifndef DSPK_PASSES_TRANSFORMS_REDUCTIONS_H
#define DSPK_PASSES_TRANSFORMS_REDUCTIONS_H

#include "passes/Passes.h"

namespace dspk::compiler {

/// Reports a fold that its chosen types do not allow.
LogicalResult checkFoldTypes(KernelOp kernel);

/// Makes each `reduce` loops that are marked with its fold, and each `scan` an
/// exclusive one. Combiner regions get names.
LogicalResult lowerFolds(KernelOp kernel, const Recipe &recipe);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_REDUCTIONS_H
