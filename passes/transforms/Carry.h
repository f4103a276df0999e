// Keeps the elements that a loop updates again and again in registers.

#ifndef DSPK_PASSES_TRANSFORMS_CARRY_H
#define DSPK_PASSES_TRANSFORMS_CARRY_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// The elements of one array that a loop may carry. More would mostly spill,
/// and need a longer loop unrolled.
inline constexpr int64_t kMaxCarriedElements = 64;

/// Whether `loop` runs over elements that the loop around it could carry, if it
/// were unrolled.
bool walksCarriedElements(LoopOp loop);

/// Where each iteration of a loop stores to the same few elements of an
/// argument, loads them before the loop and stores them after it.
void carryElements(KernelOp kernel);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_CARRY_H
