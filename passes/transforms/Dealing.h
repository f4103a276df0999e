// Dealing the iterations of a team or a reduction to lanes, a register tile and
// a vector. Both replace the op by a branch that the idle members skip, and
// give that.

#ifndef DSPK_PASSES_TRANSFORMS_DEALING_H
#define DSPK_PASSES_TRANSFORMS_DEALING_H

#include "passes/transforms/Team.h"

namespace dspk::compiler {

/// The iterations run in rounds. `members` is null unless this is a phase.
Operation *dealTeam(ParallelOp team, const Team *members,
                    const Schedule &schedule);

/// Each worker folds its share, and the results are folded together.
Operation *dealReduction(LoopOp loop, const Team *members,
                         const Recipe &recipe);

} // namespace dspk::compiler

#endif // DSPK_PASSES_TRANSFORMS_DEALING_H
