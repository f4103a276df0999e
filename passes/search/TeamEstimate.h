// The cost model for schedules that deal out teams or reductions.

#ifndef DSPK_PASSES_SEARCH_TEAMESTIMATE_H
#define DSPK_PASSES_SEARCH_TEAMESTIMATE_H

#include "passes/search/Estimate.h"

namespace dspk::compiler {

/// Whether this model is the one for `schedule`.
bool dealsOut(const Structure &structure, const Schedule &schedule);

Estimate estimateTeams(const Structure &structure, const Schedule &schedule,
                       const Machine &machine, ArrayRef<double> extents);

} // namespace dspk::compiler

#endif // DSPK_PASSES_SEARCH_TEAMESTIMATE_H
