// Whether a CPU's vectors of narrow numbers repay what they cost at the ends of
// rows.

#ifndef DSPK_PASSES_SEARCH_ROWENDS_H
#define DSPK_PASSES_SEARCH_ROWENDS_H

#include "passes/analysis/Structure.h"
#include "passes/schedule/Machine.h"
#include "passes/schedule/Schedule.h"

namespace dspk::compiler {

/// Whether `schedule` gives a narrow axis more lanes than a CPU has for f32.
bool hasLongVectors(const Structure &structure, const Schedule &schedule,
                    const Machine &machine);

/// A factor on the cycles of `schedule`, in terms of the kernel's sizes. It is
/// 1 unless its long vectors lose more at a row's end than they gain before it.
IndexExpr getRowEndHandicap(const Structure &structure,
                            const Schedule &schedule, const Machine &machine);

} // namespace dspk::compiler

#endif // DSPK_PASSES_SEARCH_ROWENDS_H
