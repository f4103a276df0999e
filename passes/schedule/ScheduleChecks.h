// Whether a schedule can apply to a kernel.

#ifndef DSPK_PASSES_SCHEDULE_SCHEDULECHECKS_H
#define DSPK_PASSES_SCHEDULE_SCHEDULECHECKS_H

#include "passes/Passes.h"

namespace dspk::compiler {

/// Whether `loop` can run in chunks: it stands directly in `parallel`, and no
/// data decides its count.
bool canChunk(LoopOp loop, ParallelOp parallel);

/// Whether the kernel's sizes alone decide the count of `loop`.
bool canLimit(LoopOp loop);

/// Reports the first part of the schedule that does not fit the specialized
/// kernel around `parallel`, or the machine.
LogicalResult checkSchedule(ParallelOp parallel, const Recipe &recipe);

} // namespace dspk::compiler

#endif // DSPK_PASSES_SCHEDULE_SCHEDULECHECKS_H
