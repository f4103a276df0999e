// Keeping scratch that a launch sizes in fast memory.

#ifndef DSPK_PASSES_TRANSFORMS_HOLD_H
#define DSPK_PASSES_TRANSFORMS_HOLD_H

#include "passes/Passes.h"

namespace dspk::compiler {

/// Takes the first scratch that a mapped kernel's block shares out of the
/// workspace, and gives it all the fast memory that is left. The variant then
/// takes only launches in which it fits.
LogicalResult holdScratch(KernelOp kernel, const Machine &machine);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_HOLD_H
