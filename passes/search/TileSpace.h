// Schedules that tile the parallel axes, and chunk and stage the loops.

#ifndef DSPK_PASSES_SEARCH_TILESPACE_H
#define DSPK_PASSES_SEARCH_TILESPACE_H

#include "passes/search/ScheduleSpace.h"

namespace dspk::compiler {

class TileSpace : public ScheduleSpace {
public:
  TileSpace(const Structure &structure, const Machine &machine);
  std::optional<Schedule> get(const Point &point) const override;

private:
  int64_t getUsualWidth() const {
    return machine.vectorBytes / structure.scalarBytes;
  }
  bool addParallelAxes(const Point &point, Schedule &schedule) const;
  bool addLoops(const Point &point, Schedule &schedule) const;
  bool addArrays(const Point &point, Schedule &schedule) const;
  /// A parallel axis along which an access in `loop` slides.
  std::optional<size_t> findSliding(size_t loop) const;

  // Positions of choices.
  size_t fastest, width, unroll, roll, phases, bound, guarded, aligned,
      prefetch, peel;
  std::vector<size_t> tiles, lanes, staged;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_SEARCH_TILESPACE_H
