// A rough model of what a schedule costs. It ranks proposals, rejects those
// that cannot fit before they are compiled, and lets the runtime choose without
// measuring.

#ifndef DSPK_PASSES_SEARCH_ESTIMATE_H
#define DSPK_PASSES_SEARCH_ESTIMATE_H

#include "passes/analysis/Structure.h"
#include "passes/schedule/Machine.h"
#include "passes/schedule/Schedule.h"

namespace dspk::compiler {

struct Estimate {
  /// What one block takes of its core or multiprocessor.
  double blockCycles = 0;
  /// What one block takes however idle the device is.
  double latencyCycles = 0;
  /// Whether its registers and fast memory fit the machine.
  bool fits = true;
};

/// `extents` has a number for each axis; those of the loops matter.
Estimate estimateBlock(const Structure &structure, const Schedule &schedule,
                       const Machine &machine, ArrayRef<double> extents);

/// The cycles of a whole launch; infinite if the schedule cannot take it.
double estimateLaunch(const Structure &structure, const Schedule &schedule,
                      const Machine &machine, ArrayRef<double> extents);

using CycleFormulas = std::pair<IndexExpr, IndexExpr>;

/// A block's cycles and its latency, as functions of the kernel's sizes.
CycleFormulas getCycleFormulas(const Structure &structure,
                               const Schedule &schedule, const Machine &machine,
                               double scale);

/// A GPU block's `cycles`, raised where the fast memory that a launch gives
/// each leaves room for too few of them.
IndexExpr withOccupancy(const IndexExpr &cycles, const IndexExpr &heldBytes,
                        int64_t threads);

} // namespace dspk::compiler

#endif // DSPK_PASSES_SEARCH_ESTIMATE_H
