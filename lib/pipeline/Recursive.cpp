// The stages that are recursive filters.

#include "lib/pipeline/Step.h"

#include "dspk/Iir.h"
#include "lib/signal/Samples.h"

#include <deque>
#include <utility>

namespace dspk::pipeline::detail {
namespace {

using signal::IirFilter;
using signal::Start;
using Sections = std::vector<signal::Section>;

// The share of the impulse response that may lie beyond a margin: less makes
// seams smaller, and margins longer. What comes before a range may hold far
// more than the filter passes. What comes after a window has been through it
// once already, and that margin is held in memory.
constexpr double kToleranceBefore = 1e-8;
constexpr double kToleranceAfter = 1e-6;
/// Both are smaller by this factor in float64.
constexpr double kDoubleFactor = 1e-7;

/// A run's Gauge sees a drift, and then turns the whole chain to float64.
constexpr bool kMayDrift = false;

// A backward pass waits for a batch of new samples beyond its margin. More
// repeats less work, but adds latency and memory. So a batch is a fraction of
// the margin, or for a file up to the whole of it, within these bytes.
constexpr int64_t kMarginsPerBatch = 4;
constexpr int64_t kBatchBytes = 128 << 20;

/// Emits nothing for the margin after the samples that it has seen. The forward
/// pass carries its state, so only the backward one runs over that margin, from
/// a steady state that has been forgotten by the margin's other end.
class ZeroPhaseOperator : public Operator {
public:
  ZeroPhaseOperator(const Context &context, const Sections &sections,
                    int64_t margin)
      : stream(context.stream),
        forward(stream, sections, context.type, Start::Steady, kMayDrift),
        backward(stream, sections, context.type, Start::Steady, kMayDrift),
        padding(signal::sosfiltfiltPadding(sections)), margin(margin),
        spareBytes(context.isLive ? 0 : kBatchBytes) {}

  void push(const Block &block, const Emit &emit) override {
    bool suffices = started && block.samples() > padding;
    recent = suffices || recent.samples() == 0
                 ? block
                 : Block::join(stream, std::array{recent.view(), block.view()});
    if (started)
      hold(block);
    else if (recent.samples() > padding)
      begin();
    if (started)
      recent = recent.slice(recent.samples() - padding - 1, recent.samples());
    int64_t rowBytes = block.view().shape()[1] * sizeOf(block.view().type());
    int64_t batch =
        std::clamp(spareBytes / rowBytes, margin / kMarginsPerBatch, margin);
    if (held > margin + batch)
      release(margin, emit);
  }

  void finish(const Emit &emit) override {
    if (!started) {
      padding = recent.samples() - 1;
      begin();
    }
    if (padding > 0)
      hold(reflect(recent.samples()).view().select(0, 0));
    release(padding, emit);
  }

private:
  /// SciPy's padding, from `first` on in the terms of `recent`.
  Array reflect(int64_t first) {
    return signal::detail::extend(stream, recent, signal::Extension::Odd,
                                  {first, padding});
  }

  void begin() {
    if (padding > 0)
      forward.apply(reflect(-padding).view().select(0, 0),
                    Block::like(stream, recent, padding));
    hold(recent);
    started = true;
  }

  void hold(const View &samples) {
    Block filtered = Block::like(stream, samples, samples.shape()[0]);
    forward.apply(samples, filtered);
    held += filtered.samples();
    longest = std::max(longest, filtered.samples());
    pending.push_back(std::move(filtered));
  }

  void filterBackward(const View &x, const View &y) {
    backward.apply(x.reverse(0), y.reverse(0));
  }

  /// Removes up to `count` samples from the end of the last block.
  static Block takeLast(std::deque<Block> &blocks, int64_t count) {
    Block last = std::move(blocks.back());
    blocks.pop_back();
    int64_t rest = std::max<int64_t>(last.samples() - count, 0);
    if (rest > 0)
      blocks.push_back(last.slice(0, rest));
    return last.slice(rest, last.samples());
  }

  /// Emits all but the last `keep` samples.
  void release(int64_t keep, const Emit &emit) {
    std::deque<Block> ready = std::exchange(pending, {});
    backward.reset();
    for (int64_t left = keep; left > 0; left -= pending.front().samples()) {
      const Block &part = pending.emplace_front(takeLast(ready, left));
      filterBackward(part, Block::like(stream, part, part.samples()));
    }

    // Each output takes the place of its inputs, and is no longer than one.
    std::deque<Block> outputs;
    for (int64_t left = std::exchange(held, keep) - keep; left > 0;) {
      int64_t end = std::min(left, longest);
      left -= end;
      const Block &output =
          outputs.emplace_front(Block::like(stream, ready.back(), end));
      while (end > 0) {
        Block part = takeLast(ready, end);
        filterBackward(part, output.slice(end - part.samples(), end));
        end -= part.samples();
      }
    }
    for (; !outputs.empty(); outputs.pop_front())
      emit(outputs.front());
  }

  Stream &stream;
  IirFilter forward;
  IirFilter backward;
  int64_t padding;
  int64_t margin;
  int64_t spareBytes;

  /// The last inputs, enough to reflect.
  Block recent;
  bool started = false;
  /// Filtered forward, `held` samples in all.
  std::deque<Block> pending;
  int64_t held = 0;
  int64_t longest = 0;
};

std::unique_ptr<Operator> startCausal(const Context &context,
                                      const Sections &sections, Phase phase) {
  // Amid a signal, a steady start spares the margin an offset's transient.
  bool steady = phase == Phase::CausalSteady || context.firstInput > 0;
  auto filter = std::make_shared<IirFilter>(
      context.stream, sections, context.type,
      steady ? Start::Steady : Start::Rest, kMayDrift);
  return mapBlocks([filter, &stream = context.stream](const Block &block) {
    Block filtered = Block::like(stream, block, block.samples());
    filter->apply(block, filtered);
    return filtered;
  });
}

Step recursiveStep(const Sections &sections, Phase phase, ElementType type) {
  double factor = type == ElementType::F64 ? kDoubleFactor : 1;
  int64_t before = signal::settlingLength(sections, factor * kToleranceBefore);
  if (phase != Phase::Zero)
    return {[=](const Context &context) {
              return startCausal(context, sections, phase);
            },
            before};
  // A range must be long enough for the padding that the whole signal gets.
  int64_t padding = signal::sosfiltfiltPadding(sections);
  int64_t after = std::max(
      signal::settlingLength(sections, factor * kToleranceAfter), padding);
  return {[=](const Context &context) {
            return std::make_unique<ZeroPhaseOperator>(context, sections,
                                                       after);
          },
          std::max(before, padding), after};
}

} // namespace

Step stepFor(const Filter &stage, io::RecordingInfo &info) {
  return recursiveStep(sectionsOf(stage, rateOf(info)), stage.phase, info.type);
}

Step stepFor(const Notch &stage, io::RecordingInfo &info) {
  return recursiveStep(sectionsOf(stage, rateOf(info)), stage.phase, info.type);
}

Step stepFor(const Sos &stage, io::RecordingInfo &info) {
  return recursiveStep(stage.sections, stage.phase, info.type);
}

} // namespace dspk::pipeline::detail
