// Elementary functions as inline arithmetic. docs/functions.md has the bounds.

#ifndef DSPK_PASSES_MATH_ELEMENTARY_H
#define DSPK_PASSES_MATH_ELEMENTARY_H

#include "dialect/ir/Ops.h"
#include "passes/schedule/Machine.h"

namespace dspk::compiler {

/// Replaces them, on f32, f64 and vectors of those, by code without branches.
/// Only `remf` has a loop.
void expandElementaryFunctions(KernelOp kernel, const Machine &machine);

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATH_ELEMENTARY_H
