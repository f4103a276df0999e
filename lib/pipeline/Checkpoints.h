// A zero-phase filter whose margin is too long to hold in memory.
//
// Its signal is cut into *segments*. Given the state of each pass at its ends,
// a segment can be filtered alone. Those states are found by a *survey*, which
// has the earlier stages compute the filter's input a second time. It carries
// the forward pass on, and runs the backward one over each segment from rest.
// The filter is linear, so the true backward states follow from these by a
// small recurrence.
//
// A survey covers a *stretch* of segments, which is at least a margin long, so
// that nothing beyond the two neighbouring stretches matters. The states of the
// stretches that were used last are kept for later runs. So a signal that is
// read in order is surveyed once, whether whole or in ranges.

#ifndef DSPK_LIB_PIPELINE_CHECKPOINTS_H
#define DSPK_LIB_PIPELINE_CHECKPOINTS_H

#include "lib/pipeline/Step.h"

#include <list>
#include <mutex>

namespace dspk::pipeline::detail {

/// Several runs may use it at once, if they are on one device.
class Checkpoints {
public:
  /// For the zero-phase filter `step`, on a signal of `length` samples, within
  /// about `memory` bytes. The earlier stages begin each survey by computing
  /// `overlap` samples in vain.
  Checkpoints(const Step &step, int64_t length, int64_t overlap,
              int64_t memory);

  int64_t segmentLength() const { return segment; }
  /// The whole segments that hold `outputs`.
  Range inputsFor(Range outputs) const;
  /// Those, and all that their surveys may read.
  Range reachOf(Range outputs) const;

  /// It must be given whole segments.
  std::unique_ptr<Operator> start(const Context &context);

private:
  class Segments;

  /// Tables of states have a row for each end of a segment.
  struct Stretch {
    int64_t index = 0;
    Array forward;
    /// Until it is closed, each segment's state from rest.
    Array backward;
    bool isClosed = false;
  };

  int64_t segmentOf(int64_t sample) const;
  Range samplesOf(Range part) const;
  Range segmentsOf(int64_t stretch) const;

  /// A closed stretch, which no longer changes.
  std::shared_ptr<const Stretch> fetch(const Context &context, int64_t index);
  std::shared_ptr<Stretch> find(int64_t index);
  std::shared_ptr<Stretch> findOrSurvey(const Context &context, int64_t index);
  Stretch survey(const Context &context, int64_t index);
  Array carry(Stream &stream, const Stretch &stretch,
              const std::optional<View> &beyond) const;

  std::vector<signal::Section> sections;
  int64_t length;
  int64_t segment;
  int64_t segments;
  int64_t segmentsInStretch;
  /// The segments over which a forward pass forgets its start.
  int64_t warmUp;
  int64_t stretchesKept;

  std::mutex mutex;
  /// The first survey finds these for all.
  std::optional<Array> levels;
  Array transition;
  /// The last to be used comes first.
  std::list<std::shared_ptr<Stretch>> kept;
};

/// Gives checkpoints to the zero-phase filters that would hold the most, until
/// all fit in about `memory` bytes. `lengths` are those of the steps' inputs.
void boundMemory(std::span<Step> steps, std::span<const int64_t> lengths,
                 int64_t memory);

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_CHECKPOINTS_H
