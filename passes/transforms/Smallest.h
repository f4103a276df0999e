// `dspk.reduce smallest`, written out in the rest of the language.

#ifndef DSPK_PASSES_TRANSFORMS_SMALLEST_H
#define DSPK_PASSES_TRANSFORMS_SMALLEST_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Replaces `reduce` by insertion into sorted lists, one for each of `workers`,
/// which are then merged by the combiner `argmin`.
LogicalResult lowerSmallest(ReduceOp reduce, int64_t workers, StringRef argmin);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_SMALLEST_H
