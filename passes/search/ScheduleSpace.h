// The schedules worth considering for a kernel, as a product of small choices.

#ifndef DSPK_PASSES_SEARCH_SCHEDULESPACE_H
#define DSPK_PASSES_SEARCH_SCHEDULESPACE_H

#include "passes/analysis/Structure.h"
#include "passes/schedule/Machine.h"
#include "passes/schedule/Schedule.h"

namespace dspk::compiler {

class ScheduleSpace {
public:
  /// The value taken for each choice.
  using Point = std::vector<int64_t>;

  virtual ~ScheduleSpace() = default;

  /// The values that each choice offers.
  ArrayRef<std::vector<int64_t>> getChoices() const { return choices; }

  /// The schedule at `point`, unless its choices conflict.
  virtual std::optional<Schedule> get(const Point &point) const = 0;

protected:
  ScheduleSpace(const Structure &structure, const Machine &machine)
      : structure(structure), machine(machine) {}

  /// Gives the choice's position in a point.
  size_t addChoice(std::vector<int64_t> values) {
    choices.push_back(std::move(values));
    return choices.size() - 1;
  }

  /// The lanes that narrow numbers give a vector along the axes called `name`;
  /// 0 if they are not narrow.
  int64_t getNarrowWidth(llvm::StringRef name) const;
  /// `widths`, and their doubles up to the narrow width of any axis.
  std::vector<int64_t> withNarrowWidths(std::vector<int64_t> widths) const;

  const Structure &structure;
  const Machine &machine;

private:
  std::vector<std::vector<int64_t>> choices;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_SEARCH_SCHEDULESPACE_H
