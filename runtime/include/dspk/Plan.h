// Letting the tuner choose among whole algorithms for one job.

#ifndef DSPK_PLAN_H
#define DSPK_PLAN_H

#include "dspk/Kernel.h"

#include <functional>

namespace dspk {

/// An array of a Problem, on the stream's device.
struct Operand {
  View array;
  /// In, Out or InOut.
  Access access = Access::In;
  /// The axis along which a trial may shorten a huge problem. Every operand
  /// that names one loses the same number of elements from its end.
  std::optional<size_t> sampleAxis;
};

/// One call of a job that several plans can do. Its class is its name, its
/// operands' types and layouts, and the buckets of their shapes and of `sizes`.
struct Problem {
  /// Put here any setting that is not a size but affects which plan wins.
  std::string name;
  std::vector<Operand> operands;
  /// Sizes that the shapes do not show, such as a window's length.
  std::vector<int64_t> sizes;
};

struct Plan {
  /// Distinct among the problem's plans. The cache keys on it.
  std::string name;
  /// The expected cost, in any unit that the problem's plans share. Without
  /// timings, the lowest wins.
  double estimate = 0;
  /// The kernels that `run` may launch. Its timings lapse when they change.
  std::vector<Kernel> kernels;
  /// Queues the job on `arrays`, one for each operand, and writes all of each
  /// Out array. In a trial these are copies, perhaps shortened, so it must take
  /// its lengths from them and write nowhere else but in buffers of its own.
  std::function<void(Stream &stream, std::span<const View> arrays)> run;
};

/// Runs the best of `plans` on the problem's operands, and returns its index.
/// Offer only plans that can do this problem, the most trusted first: trials
/// compare the others with it.
size_t runBestPlan(Stream &stream, const Problem &problem,
                   std::span<const Plan> plans);

} // namespace dspk

#endif // DSPK_PLAN_H
