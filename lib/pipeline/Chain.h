// A pipeline's stages, joined end to end on one stream.

#ifndef DSPK_LIB_PIPELINE_CHAIN_H
#define DSPK_LIB_PIPELINE_CHAIN_H

#include "lib/pipeline/Step.h"

namespace dspk::pipeline::detail {

/// Which stored columns become the first stage's channels, and how.
struct Intake {
  std::vector<int32_t> columns;
  std::vector<double> gains;
  std::vector<double> offsets;
};

/// A pipeline, checked against one kind of input. It is all on the host.
struct Chain {
  Chain(const Pipeline &pipeline, const io::RecordingInfo &input);

  /// Of the input, and the type in which it crosses to the device: its own,
  /// unless that is too rare to have a kernel.
  int64_t storedChannels;
  ElementType storedType;
  ElementType uploadType;

  Intake intake;
  std::vector<Step> steps;
  /// The length of each step's input.
  std::vector<int64_t> lengths;
  io::RecordingInfo output;
  /// The most bytes that any stage makes of one input sample.
  double widestBytes = 0;
};

/// One pass of a chain over consecutive samples.
class Run {
public:
  /// Computes `outputs`; or, without that range, all that it is given.
  Run(const Chain &chain, Stream &stream, std::optional<Range> outputs,
      Emit emit);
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

  std::function<Block(const View &)> intake;
  std::vector<Link> links;
  Range needed;
  Emit emit;
};

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_CHAIN_H
