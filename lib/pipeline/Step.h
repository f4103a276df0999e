// What the engine knows of a stage.
//
// A stage filters a whole signal that it is given in blocks, and treats the
// first and last of them as that signal's ends. To compute a range, the engine
// gives it a margin on each side, wide enough that those ends do not matter.

#ifndef DSPK_LIB_PIPELINE_STEP_H
#define DSPK_LIB_PIPELINE_STEP_H

#include "dspk/Pipeline.h"
#include "dspk/Resample.h"
#include "lib/pipeline/Parts.h"

#include <complex>

namespace dspk::pipeline::detail {

/// Consecutive samples of a signal, as a row-major matrix of reals on the
/// device. Blocks come from the device's pool, so a steady run allocates
/// nothing.
class Block {
public:
  Block() = default;
  Block(Stream &stream, ElementType type, int64_t samples, int64_t channels)
      : storage(std::make_shared<Array>(stream, type, Dims{samples, channels})),
        rows(storage->view()) {}
  /// Uninitialised, with the type and channels of `model`.
  static Block like(Stream &stream, const View &model, int64_t samples) {
    return {stream, model.type(), samples, model.shape()[1]};
  }
  /// A copy of the parts, one after another. The last must be a matrix.
  static Block join(Stream &stream, std::span<const View> parts);

  const View &view() const { return rows; }
  operator const View &() const { return rows; }
  int64_t samples() const { return rows.shape()[0]; }

  /// It shares the memory.
  Block slice(int64_t begin, int64_t end) const {
    Block part = *this;
    part.rows = rows.slice(0, begin, end);
    return part;
  }

private:
  std::shared_ptr<const Array> storage;
  View rows;
};

/// The longest margin that a setting may ask for. A margin is held in memory,
/// and copied with every block.
inline constexpr int64_t kMaxWindow = 1 << 24;

using Emit = std::function<void(const Block &block)>;

/// One run of a stage. Only a Bridge's waits for the device.
class Operator {
public:
  virtual ~Operator() = default;
  /// Takes the next samples, at least one, and emits those that are now known.
  virtual void push(const Block &block, const Emit &emit) = 0;
  /// Emits the rest. It follows at least one push.
  virtual void finish(const Emit &emit) {}
};

/// Where a run of a stage takes place.
struct Context {
  Stream &stream;
  /// Of the blocks: F32 or F64.
  ElementType type;
  /// The index in the whole signal of the first sample that is pushed.
  int64_t firstInput;
  /// That of the first to emit: the same, unless the stage changes the rate.
  int64_t firstOutput;
  /// Whether someone waits for each sample, so that none should be held back
  /// to save work.
  bool isLive = false;
  /// Computes a range of the stage's input once more, in the order of `stream`.
  /// A live run cannot.
  std::function<void(Range inputs, const Emit &emit)> replay;
};

class Checkpoints;

/// A zero-phase filter, and what it takes to hold its margin in memory.
struct ZeroPhase {
  std::vector<signal::Section> sections;
  int64_t rowBytes;
  /// In samples.
  int64_t mostHeld;
};

/// A stage, made ready for one kind of input.
struct Step {
  std::function<std::unique_ptr<Operator>(const Context &context)> start;
  /// The inputs before and after its own on which an output depends.
  int64_t before = 0;
  int64_t after = 0;
  /// If the stage changes the rate, this gives its margins instead.
  std::optional<signal::Polyphase> resampling;
  std::optional<ZeroPhase> zeroPhase;
  /// If such a filter has these, they run it in place of `start`.
  std::shared_ptr<Checkpoints> checkpoints;

  /// The part of a signal of `length` samples to push for `outputs`.
  Range inputsFor(Range outputs, int64_t length) const;
  /// That, and all that the stage may replay.
  Range reachOf(Range outputs, int64_t length) const;
};

// Each checks a stage against its input, which `info` describes, and changes
// that to describe its output.

Step stepFor(const Filter &stage, io::RecordingInfo &info);
Step stepFor(const Notch &stage, io::RecordingInfo &info);
Step stepFor(const Sos &stage, io::RecordingInfo &info);
Step stepFor(const Fir &stage, io::RecordingInfo &info);
Step stepFor(const Align &stage, io::RecordingInfo &info);
Step stepFor(const Reference &stage, io::RecordingInfo &info);
Step stepFor(const Whiten &stage, io::RecordingInfo &info);
Step stepFor(const Matrix &stage, io::RecordingInfo &info);
Step stepFor(const Resample &stage, io::RecordingInfo &info);
Step stepFor(const Moving &stage, io::RecordingInfo &info);
Step stepFor(const Scale &stage, io::RecordingInfo &info);
Step stepFor(const ToComplex &stage, io::RecordingInfo &info);
Step stepFor(const ToReal &stage, io::RecordingInfo &info);
/// It comes first, and so speaks of the recording's own channels.
Step stepFor(const Bridge &stage, const std::vector<int64_t> &channels,
             ElementType stored);

/// An operator whose every output depends on one sample of each channel.
std::unique_ptr<Operator> mapBlocks(std::function<Block(const Block &)> map);

/// Constants on the device, in the type that is computed in.
std::shared_ptr<const Array> upload(const Context &context,
                                    std::span<const double> values,
                                    const Dims &shape);

/// Waits, and gives a dense copy.
Array toHost(Stream &stream, const View &matrix);

/// Designed for a rate in Hz.
std::vector<signal::Section> sectionsOf(const Filter &stage, double rate);
std::vector<signal::Section> sectionsOf(const Notch &stage, double rate);

/// The weight of an input in an output.
std::complex<double> weightOf(const Matrix &stage, size_t output, size_t input);

/// Throws if it is not known.
double rateOf(const io::RecordingInfo &info);
void requireFinite(std::string_view name, std::span<const double> values);

/// As a pipeline file calls it.
std::string_view nameOf(const Stage &stage);

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_STEP_H
