// How a kernel runs, as plain data. docs/schedules.md describes the text form:
//
//   t(lanes=8 tile=32) c(lanes=32) k(chunk=64 unroll=32 roll) stage(x h)

#ifndef DSPK_PASSES_SCHEDULE_SCHEDULE_H
#define DSPK_PASSES_SCHEDULE_SCHEDULE_H

#include "llvm/ADT/StringRef.h"
#include "llvm/Support/Error.h"

#include <map>
#include <string>
#include <vector>

namespace dspk::compiler {

/// Ends the name of what is left of a loop after its whole chunks.
inline constexpr llvm::StringLiteral kRestSuffix = ".rest";

/// What happens to the axes of one name. The defaults leave an axis alone.
struct AxisSchedule {
  std::string name;

  /// A parallel axis runs in blocks of lanes * tile * vector iterations, and a
  /// team or a reduction in rounds of as many.
  int64_t lanes = 1;
  int64_t tile = 1;

  int64_t vector = 1;
  /// A lane's tile is strided across the lanes instead of consecutive.
  bool spread = false;

  /// A loop runs this many iterations for the whole block before the next.
  int64_t chunk = 0;
  /// Only whole chunks run so, with a constant count. The rest follows
  /// unstaged.
  bool peel = false;
  /// The variant takes only launches where the loop is at most this long.
  int64_t limit = 0;
  /// A reduction takes k = phases * q + p, with p outermost.
  int64_t phases = 1;
  int64_t unroll = 1;
  /// Loads that the next iteration repeats stay in registers.
  bool roll = false;

  int64_t getBlockSize() const { return lanes * tile * vector; }
  /// The iteration that an element of a register of a lane has in a block.
  template <typename Index>
  Index locate(const Index &block, const Index &lane, const Index &reg,
               const Index &element) const {
    return block * getBlockSize() +
           (spread ? reg * lanes + lane : lane * tile + reg) * vector + element;
  }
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
  /// The arrays of which a CPU asks for the next row while it works on one.
  std::vector<std::string> ahead;
  /// The values of tunables.
  std::map<std::string, int64_t> values;
  /// Every tile keeps its guards: less code, and no slow edge.
  bool guarded = false;
  /// Indices have 64 bits on a GPU too.
  bool wide = false;
  /// Scratch that the launch sizes lies in fast memory, and must fit there.
  bool hold = false;
  /// A GPU fetches the next chunk's panels while it computes with this one's.
  bool prefetch = false;
  /// The kernel's contraction runs on matrix units. Lanes then count subgroups,
  /// and a tile is a subgroup's.
  bool matrix = false;
  /// The variant needs subgroups of this size, and teams shuffle within them.
  int64_t subgroup = 0;
  /// A GPU's threads get few enough registers for this many blocks to share a
  /// multiprocessor.
  int64_t resident = 0;

  /// The position of `name` among the axes, or -1.
  int find(llvm::StringRef name) const;
  /// The entry for `name`, or one that leaves it alone.
  AxisSchedule get(llvm::StringRef name) const;
  /// The entry for `name`, added last if there is none.
  AxisSchedule &edit(llvm::StringRef name);

  static llvm::Expected<Schedule> parse(llvm::StringRef text);
  std::string str() const;
  bool operator==(const Schedule &) const = default;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_SCHEDULE_SCHEDULE_H
