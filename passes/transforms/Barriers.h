// The one place that decides where threads wait for each other.

#ifndef DSPK_PASSES_TRANSFORMS_BARRIERS_H
#define DSPK_PASSES_TRANSFORMS_BARRIERS_H

#include "dialect/ir/Ops.h"

namespace dspk::compiler {

/// Puts a barrier wherever a phase in `block`, or an access between phases,
/// depends on one since the last barrier. `isShared` tells the arrays through
/// which threads can meet.
void insertBarriers(Block &block, function_ref<bool(Operation *)> isPhase,
                    function_ref<bool(Value)> isShared);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_BARRIERS_H
