// Schedules for a kernel, from its structure and the machine's description.

#ifndef DSPK_PASSES_SEARCH_PROPOSE_H
#define DSPK_PASSES_SEARCH_PROPOSE_H

#include "passes/analysis/Structure.h"
#include "passes/schedule/Machine.h"
#include "passes/schedule/Schedule.h"

namespace dspk::compiler {

/// A small scalar schedule that suits no layout and fails none.
Schedule getGeneralSchedule(const Structure &structure, const Machine &machine);

/// A few schedules that between them suit long and short loops, and wide and
/// narrow arrays. The first takes any size. Shapes that one of `known` suits
/// nearly as well get none. For rows of narrow numbers, a GPU gets one more
/// than `most`, and a CPU up to as many again.
std::vector<Schedule> proposeSchedules(const Structure &structure,
                                       const Machine &machine,
                                       ArrayRef<Schedule> known, size_t most);

/// The schedule for axes of about these extents, which takes any others too;
/// and one for a lone core, or for a GPU's aligned rows, if that is clearly
/// faster. None if one of `known` takes every launch.
std::vector<Schedule> proposeForExtents(const Structure &structure,
                                        const Machine &machine,
                                        ArrayRef<Schedule> known,
                                        ArrayRef<double> extents);

/// Up to `count` schedules worth timing for axes of these extents: the model's
/// favourites of every style, since it may be wrong about any.
std::vector<Schedule> searchSchedules(const Structure &structure,
                                      const Machine &machine,
                                      ArrayRef<double> extents,
                                      bool alignedRows, size_t count);

} // namespace dspk::compiler

#endif // DSPK_PASSES_SEARCH_PROPOSE_H
