// A row that several teams and reductions work through in turn, as a softmax
// does, need not pass through memory between them.

#ifndef DSPK_PASSES_TRANSFORMS_ROWS_H
#define DSPK_PASSES_TRANSFORMS_ROWS_H

#include "passes/transforms/Team.h"

namespace dspk::compiler {

/// Where an iteration fills a short row of an argument and then reworks it,
/// makes it work in scratch, and store only the final values. All teams and
/// reductions over that row then have the name of the first, so a row is left
/// alone if `schedule` uses another of their names.
void draftRowsInScratch(KernelOp kernel, const Schedule &schedule);

/// Whether `loop` is a reduction over such scratch.
bool sweepsDraft(LoopOp loop);

/// The entry of `schedule` that gives each element of `scratch` to the same one
/// of a team's `members` wherever it is touched, all in one round; if any.
std::optional<AxisSchedule>
findCommonDealing(ScratchOp scratch, int64_t members, const Schedule &schedule);

/// Once such scratch has been dealt, leaves each member only its own elements.
void keepOwnElements(ScratchOp scratch, const AxisSchedule &axis);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_ROWS_H
