// Private arrays on which candidates run, and are checked and timed.

#ifndef DSPK_RUNTIME_TUNER_TRIAL_H
#define DSPK_RUNTIME_TUNER_TRIAL_H

#include "dspk/Plan.h"
#include "runtime/verify/Results.h"

namespace dspk::detail {

/// Queues one run of a candidate on the trial's arrays.
using Runner = std::function<void()>;

class Trial {
public:
  /// What the arrays that are read hold. Integers are always the caller's.
  enum class Inputs {
    Given,
    /// Noise in every array of floats.
    Noise,
    /// Noise in the largest, which spares coefficients and state.
    NoisySignal,
  };

  /// Copies the corner of each operand that has the given shape, keeping its
  /// layout and alignment. The operands may be on the CPU or the stream's
  /// device, are only read, and must outlive the trial.
  Trial(Stream &stream, std::span<const Operand> operands,
        std::span<const Dims> shapes);

  std::span<const View> arrays() const { return views; }

  /// From now on, every run starts with the device's cache flushed.
  void flushCacheBetweenRuns();

  void setInputs(Inputs wanted);
  /// Poisons the outputs, and restores the arrays that are updated.
  void reset();
  /// The seconds of one run. Runs are timed in batches where that is safe, if
  /// `expected` says that one is too short to measure.
  double time(const Runner &run, std::optional<double> expected = {});

  void fetch(Results &results);
  /// The largest magnitude in the inputs that hold integers, or 0.
  double largestIntegerInput() const;

private:
  void copyGiven(size_t operand);
  void writeNoise(size_t operand);

  Stream &stream;
  std::span<const Operand> operands;
  std::vector<verify::PlacedArray> copies;
  std::vector<View> views;
  /// For an InOut operand, its memory before any run.
  std::vector<Array> originals;
  Inputs inputs = Inputs::Given;
  Buffer flush;
  Event start;
  Event stop;
};

} // namespace dspk::detail

#endif // DSPK_RUNTIME_TUNER_TRIAL_H
