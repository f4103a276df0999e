#include "passes/search/ScheduleSpace.h"

namespace dspk::compiler {

int64_t ScheduleSpace::getNarrowWidth(StringRef name) const {
  int64_t width = machine.vectorBytes;
  for (const Structure::Axis &axis : structure.axes) {
    if (axis.name != name)
      continue;
    if (axis.narrowBytes == 0)
      return 0;
    // A vector that an axis never fills would take every element on its own.
    width = std::min({width, machine.vectorBytes / axis.narrowBytes,
                      axis.extent.getConstant().value_or(width)});
  }
  return width;
}

std::vector<int64_t>
ScheduleSpace::withNarrowWidths(std::vector<int64_t> widths) const {
  for (const Structure::Axis &axis : structure.axes)
    while (2 * widths.back() <= getNarrowWidth(axis.name))
      widths.push_back(2 * widths.back());
  return widths;
}

} // namespace dspk::compiler
