// Scratch that lies in the device's memory.

#ifndef DSPK_PASSES_TRANSFORMS_SPILL_H
#define DSPK_PASSES_TRANSFORMS_SPILL_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Moves the largest of `all` to the workspace, until the rest, each rounded up
/// to `alignment`, take at most `room` bytes. A schedule's panels never move.
void evict(SmallVector<ScratchOp> all, int64_t room, int64_t alignment);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_SPILL_H
