// Private arrays on which candidates run, and are checked and timed.

#ifndef DSPK_RUNTIME_TUNER_TRIAL_H
#define DSPK_RUNTIME_TUNER_TRIAL_H

#include "dspk/Plan.h"

namespace dspk::detail {

/// Queues one run of a candidate on the trial's arrays.
using Runner = std::function<void()>;

/// The buffers of a trial's written arrays after one run, by operand.
using Results = std::vector<std::vector<std::byte>>;

class Trial {
public:
  /// Copies the corner of each operand that has the given shape, keeping its
  /// layout and alignment. The operands may be on the CPU or the stream's
  /// device, are only read, and must outlive the trial.
  Trial(Stream &stream, std::span<const Operand> operands,
        std::span<const Dims> shapes);

  std::span<const View> arrays() const { return views; }

  /// From now on, every run starts with the device's cache flushed.
  void flushCacheBetweenRuns();

  /// Scales each float of the inputs by a factor of its own, from 0.5 to 1, so
  /// that terms which cancelled no longer do.
  void perturbInputs();
  /// Poisons the outputs, and restores the arrays that are updated.
  void reset();
  /// The seconds of one run. Runs are timed in batches where that is safe, if
  /// `expected` says that one is too short to measure.
  double time(const Runner &run, std::optional<double> expected = {});

  void fetch(Results &results);
  /// How `actual` departs from `expected`, or "" if only by rounding.
  std::string compare(const Results &expected, const Results &actual,
                      std::span<const std::string> names) const;
  /// The first output that was not written in full.
  std::optional<size_t> findUnfilled(const Results &results) const;
  /// Whether any result is NaN or infinite.
  bool hasNonFinite(const Results &results) const;

private:
  void fill(const Buffer &buffer);

  Stream &stream;
  std::span<const Operand> operands;
  std::vector<Buffer> buffers;
  std::vector<View> views;
  /// For an InOut operand, its buffer before any run.
  std::vector<Buffer> originals;
  Buffer flush;
  Event start;
  Event stop;
};

} // namespace dspk::detail

#endif // DSPK_RUNTIME_TUNER_TRIAL_H
