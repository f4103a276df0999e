// Elementary functions as inline arithmetic. docs/functions.md has the bounds.

#ifndef DSPK_PASSES_MATH_ELEMENTARY_H
#define DSPK_PASSES_MATH_ELEMENTARY_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Replaces exp, log, log1p, powf, sin, cos, tanh and atan2, on f32, f64 and
/// vectors of them, by code without branches.
void expandElementaryFunctions(KernelOp kernel);

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATH_ELEMENTARY_H
