// Schedules that deal out teams and reductions.

#ifndef DSPK_PASSES_SEARCH_TEAMSPACE_H
#define DSPK_PASSES_SEARCH_TEAMSPACE_H

#include "passes/search/ScheduleSpace.h"

namespace dspk::compiler {

class TeamSpace : public ScheduleSpace {
public:
  TeamSpace(const Structure &structure, const Machine &machine);
  std::optional<Schedule> get(const Point &point) const override;

  /// Whether this is the space for a kernel: it has teams, or a reduction along
  /// rows that no other iteration reads.
  static bool suits(const Structure &structure);

  /// Gives the teams and reductions of a kernel `size` lanes, where their names
  /// allow it. A team's long axis leaves `across` of them to its short one.
  static bool addLanes(const Structure &structure, int64_t size,
                       Schedule &schedule, int64_t across = 1);

private:
  int64_t getOuterTile(const Point &point) const {
    return outerTile ? point[*outerTile] : 1;
  }
  bool addParallelAxes(const Point &point, Schedule &schedule) const;
  bool addInnerAxes(const Point &point, Schedule &schedule) const;

  struct Inner {
    std::string name;
    size_t tile, vector;
  };

  int64_t width;
  // Positions of choices.
  size_t size, threads, fastest, outerVector, unroll, aligned, across, ahead;
  std::optional<size_t> outerTile;
  std::vector<Inner> inner;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_SEARCH_TEAMSPACE_H
