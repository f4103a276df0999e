// The cost model for schedules in which each lane computes its tile alone.

#ifndef DSPK_PASSES_SEARCH_TILEESTIMATE_H
#define DSPK_PASSES_SEARCH_TILEESTIMATE_H

#include "passes/search/Estimate.h"

namespace dspk::compiler {

Estimate estimateTiles(const Structure &structure, const Schedule &schedule,
                       const Machine &machine, ArrayRef<double> extents);

/// Whether some index of `access` is not linear in the axes.
bool isIrregular(const Structure::Access &access);

} // namespace dspk::compiler

#endif // DSPK_PASSES_SEARCH_TILEESTIMATE_H
