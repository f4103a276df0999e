// The `matrix` schedules of a kernel, and what they cost.

#ifndef DSPK_PASSES_SEARCH_MATRIXSPACE_H
#define DSPK_PASSES_SEARCH_MATRIXSPACE_H

#include "passes/search/Estimate.h"

namespace dspk::compiler {

/// Every one that is worth considering. There are none without a contraction,
/// or without matrix units.
std::vector<Schedule> listMatrixSchedules(const Structure &structure,
                                          const Machine &machine);

/// A few of those, each of which is much the best for some shape of product.
/// A table that knows one has settled the matter.
std::vector<Schedule> proposeMatrixSchedules(const Structure &structure,
                                             const Machine &machine,
                                             ArrayRef<Schedule> known,
                                             size_t most);

/// A block's cycles, with its share of the packing, and the least of a launch.
/// `extents` has an expression for each axis.
CycleFormulas getMatrixCycles(const Structure &structure,
                              const Schedule &schedule, const Machine &machine,
                              ArrayRef<IndexExpr> extents);

} // namespace dspk::compiler

#endif // DSPK_PASSES_SEARCH_MATRIXSPACE_H
