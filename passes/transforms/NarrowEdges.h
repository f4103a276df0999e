// The ends of rows, for a CPU's vectors of narrow numbers.

#ifndef DSPK_PASSES_TRANSFORMS_NARROWEDGES_H
#define DSPK_PASSES_TRANSFORMS_NARROWEDGES_H

#include "dialect/ir/Ops.h"
#include "passes/schedule/Machine.h"

namespace dspk::compiler {

constexpr int64_t kWordBytes = 4;

inline int64_t getWordLanes(const Machine &machine) {
  return machine.vectorBytes / kWordBytes;
}

/// Whether a CPU's vector has more lanes than a register has for f32.
inline bool isLongVector(int64_t lanes, const Machine &machine) {
  return !machine.isGpu && lanes > getWordLanes(machine);
}

/// Whether the guarded accesses of long vectors pass through buffers.
inline bool buffersRowEnds(const Machine &machine) {
  return !machine.isGpu && !machine.hasScatter; // That is AVX-512.
}

/// Rewrites the clamped and guarded accesses of long vectors of narrow numbers
/// into a few whole moves.
void splitNarrowEdges(KernelOp kernel, const Machine &machine);

/// Whether a vector whose elements lie `step` apart is moved as a masked run of
/// twice its length, and not element by element.
inline bool alternatesCheaply(const Machine &machine, ArrayType type,
                              int64_t step, bool isLoad) {
  return !machine.isGpu && std::abs(step) == 2 && !type.getComplex() &&
         type.getElementBytes() >= kWordBytes &&
         (machine.hasScatter || (isLoad && machine.vectorBytes > 16));
}

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_NARROWEDGES_H
