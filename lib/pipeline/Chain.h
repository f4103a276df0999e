// A pipeline's stages, joined end to end on one stream.

#ifndef DSPK_LIB_PIPELINE_CHAIN_H
#define DSPK_LIB_PIPELINE_CHAIN_H

#include "lib/pipeline/Gauge.h"

#include <mutex>

namespace dspk::pipeline::detail {

/// The type in which a chain's stages compute.
enum class Working { AsResult, Float64 };

/// A pipeline, checked against one input. It is on the host, but for the
/// checkpoints that its runs leave.
struct Chain {
  Chain(const Pipeline &pipeline, const io::RecordingInfo &input,
        Working working = Working::AsResult,
        int64_t memory = RunOptions().memory);

  /// The samples of the input that may be read to compute `outputs`.
  Range reachOf(Range outputs) const;

  /// Whether a run must be measured, to learn if it was precise enough.
  bool needsGauge() const {
    return workingType == ElementType::F32 && rounding.canMatter();
  }
  /// Null unless one is needed.
  std::unique_ptr<Gauge> startGauge(Stream &stream) const {
    return needsGauge() ? std::make_unique<Gauge>(rounding, stream) : nullptr;
  }
  /// The row that the intake subtracts in a run from sample `first` on, if any.
  Array levelsFor(const io::Reader &input, int64_t first) const;

  /// Both are real, even where the samples are not.
  ElementType resultType;
  ElementType workingType;
  Intake intake;
  Rounding rounding;
  std::vector<Step> steps;
  /// The length of each step's input.
  std::vector<int64_t> lengths;
  io::RecordingInfo output;
  /// The most bytes that any stage makes of one input sample.
  double widestBytes = 0;

private:
  /// Runs that share the first stage's states must share these too.
  struct SharedLevels {
    std::mutex mutex;
    std::optional<Array> row;
  };
  std::unique_ptr<SharedLevels> sharedLevels = std::make_unique<SharedLevels>();
};

/// One pass of a chain over consecutive samples.
class Run {
public:
  /// Computes a range of what the chain's first `stages` give.
  using Replay =
      std::function<void(size_t stages, Range outputs, const Emit &emit)>;

  struct Task {
    Range outputs;
    /// If given, only so many run, and their result stays in the working type.
    std::optional<size_t> stages;
    Replay replay;
  };

  /// Computes `task`; or, without one, all that it is given. It shows every
  /// block to `gauge`, unless that is null.
  Run(const Chain &chain, Stream &stream, const std::optional<Task> &task,
      Gauge *gauge, Emit emit);
  Run(const Run &) = delete;
  Run &operator=(const Run &) = delete;

  /// The samples to push.
  Range inputs() const { return needed; }

  /// Takes stored samples on the device, which work that is queued afterwards
  /// may overwrite.
  void push(const View &stored);
  void finish();

private:
  struct Link {
    std::unique_ptr<Operator> stage;
    /// Of its output, what the next stage needs; and how much has come.
    Range wanted;
    int64_t position = 0;
    bool started = false;
  };

  /// Gives a block to link `index`, or past the last to the caller.
  void feed(size_t index, const Block &block);
  Emit outletOf(size_t index);

  Stream &stream;
  ElementType resultType;
  Gauge *gauge;
  std::function<Block(const View &)> scale;
  std::vector<Link> links;
  Range needed;
  Emit emit;
};

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_CHAIN_H
