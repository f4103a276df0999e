// What a matrix unit computes, in ordinary arithmetic.

#ifndef DSPK_PASSES_MATRIX_REFERENCE_H
#define DSPK_PASSES_MATRIX_REFERENCE_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Replaces the ops of MatrixOps.td, so that a `matrix` schedule can be checked
/// on a device without a unit, such as a CPU under lavapipe. Each thread reads
/// the rows and columns of its own elements.
void emulateMatrixUnit(KernelOp kernel);

} // namespace dspk::compiler

#endif // DSPK_PASSES_MATRIX_REFERENCE_H
