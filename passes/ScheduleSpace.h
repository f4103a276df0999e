// The schedules worth considering for a kernel, as a product of small choices.

#ifndef DSPK_PASSES_SCHEDULESPACE_H
#define DSPK_PASSES_SCHEDULESPACE_H

#include "passes/Machine.h"
#include "passes/Schedule.h"
#include "passes/Structure.h"

namespace dspk::compiler {

class ScheduleSpace {
public:
  /// The value taken for each choice.
  using Point = std::vector<int64_t>;

  ScheduleSpace(const Structure &structure, const Machine &machine);

  /// The values that each choice offers.
  ArrayRef<std::vector<int64_t>> getChoices() const { return choices; }
  /// The schedule at `point`, unless its choices conflict.
  std::optional<Schedule> get(const Point &point) const;

private:
  size_t addChoice(std::vector<int64_t> values);
  bool addParallelAxes(const Point &point, Schedule &schedule) const;
  bool addLoops(const Point &point, Schedule &schedule) const;
  bool addArrays(const Point &point, Schedule &schedule) const;
  /// A parallel axis along which an access in `loop` slides.
  std::optional<size_t> findSliding(size_t loop) const;

  const Structure &structure;
  const Machine &machine;
  std::vector<std::vector<int64_t>> choices;
  // Positions in `choices`.
  size_t fastest, width, unroll, roll, phases, bound, guarded, aligned;
  std::vector<size_t> tiles, lanes, staged;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_SCHEDULESPACE_H
