// Elementary functions as inline arithmetic. docs/functions.md has the bounds.

#ifndef DSPK_PASSES_MATH_ELEMENTARY_H
#define DSPK_PASSES_MATH_ELEMENTARY_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Replaces them, on f32, f64 and vectors of those, by code without branches.
/// Only `remf` has a loop. Some are shorter where a multiply-add surely
/// `fuses`.
void expandElementaryFunctions(KernelOp kernel, bool fuses);

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATH_ELEMENTARY_H
