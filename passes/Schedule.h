// How a kernel runs, as plain data. docs/schedules.md describes the text form:
//
//   t(lanes=8 tile=32) c(lanes=32) k(chunk=64 unroll=32 roll) stage(x h)

#ifndef DSPK_PASSES_SCHEDULE_H
#define DSPK_PASSES_SCHEDULE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <map>
#include <string>
#include <vector>

namespace dspk::compiler {

/// What happens to the axes of one name. The defaults leave an axis alone.
struct AxisSchedule {
  std::string name;

  /// A parallel axis runs in blocks of lanes * tile * vector iterations.
  int64_t lanes = 1;
  int64_t tile = 1;
  /// On a parallel or a reduced axis.
  int64_t vector = 1;
  /// A lane's tile is strided across the lanes instead of consecutive.
  bool spread = false;

  /// A loop runs this many iterations for the whole block before the next.
  int64_t chunk = 0;
  /// The variant takes only launches where the loop is at most this long.
  int64_t limit = 0;
  /// A reduction takes k = phases * q + p, with p outermost.
  int64_t phases = 1;
  int64_t unroll = 1;
  /// Loads that the next iteration repeats stay in registers.
  bool roll = false;

  int64_t getBlockSize() const { return lanes * tile * vector; }
  bool operator==(const AxisSchedule &) const = default;
};

struct Schedule {
  /// Parallel axes nest in this order, and the last is the fastest. Those not
  /// listed come first.
  std::vector<AxisSchedule> axes;
  /// The arrays that pass through fast memory.
  std::vector<std::string> staged;
  /// The arrays whose rows the variant needs aligned to a GPU's widest access.
  std::vector<std::string> aligned;
  /// The values of tunables.
  std::map<std::string, int64_t> values;
  /// Every tile keeps its guards: less code, and no slow edge.
  bool guarded = false;
  /// Indices have 64 bits on a GPU too.
  bool wide = false;

  /// The entry for `name`, or one that leaves it alone.
  AxisSchedule get(llvm::StringRef name) const;
  /// The entry for `name`, added last if there is none.
  AxisSchedule &edit(llvm::StringRef name);

  static llvm::Expected<Schedule> parse(llvm::StringRef text);
  std::string str() const;
  bool operator==(const Schedule &) const = default;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_SCHEDULE_H
