// The stages that are recursive filters.

#include "lib/pipeline/Step.h"

#include "dspk/Iir.h"
#include "lib/pipeline/TwoPasses.h"
#include "lib/signal/Recent.h"

#include <cmath>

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

/// Following an impulse response for more samples would delay each run by over
/// a tenth of a second, to shorten a margin that is seldom held.
constexpr double kLongestFollowed = 1 << 24;
/// Such a margin lets the slowest pole decay by e to this power more than the
/// tolerance asks, which allows for poles that repeat.
constexpr double kExtraDecay = 20;

/// A run's Gauge sees a drift, and then turns the whole chain to float64.
constexpr bool kMayDrift = false;

// A backward pass waits for a batch of new samples beyond its margin. More
// repeats less work, but adds latency and memory. So a batch is a fraction of
// the margin, or for a file up to the whole of it, within these bytes.
constexpr int64_t kMarginsPerBatch = 4;
constexpr int64_t kBatchBytes = 128 << 20;

int64_t batchFor(int64_t margin, int64_t spareRows) {
  return std::clamp(spareRows, margin / kMarginsPerBatch, margin);
}

int64_t marginFor(const Sections &sections, double tolerance) {
  using namespace signal::detail;
  double radius = 0;
  for (const DeltaSection &section :
       toDeltaForm("pipeline", sections, Order::Given))
    radius = std::max(radius, std::abs(section.outerPole()));
  double horizon = (std::log(tolerance) - kExtraDecay) / std::log(radius);
  if (radius < 1 && horizon > kLongestFollowed)
    return static_cast<int64_t>(horizon);
  // Each run asks again, and following the response can take longer than it.
  return recent(std::pair(sections, tolerance),
                [&] { return signal::settlingLength(sections, tolerance); });
}

/// Emits nothing for the margin after the samples that it has seen. The forward
/// pass carries its state, so only the backward one runs over that margin.
class HeldMarginOperator : public Operator {
public:
  HeldMarginOperator(const Context &context, const Sections &sections,
                     int64_t margin, int64_t batch)
      : passes(context, sections), margin(margin), batch(batch) {}

  void push(const Block &block, const Emit &emit) override {
    passes.push(block);
    if (passes.held() > margin + batch)
      passes.releaseAllBut(margin, emit);
  }

  void finish(const Emit &emit) override { passes.releaseLast(emit); }

private:
  TwoPasses passes;
  int64_t margin;
  int64_t batch;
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

Step recursiveStep(const Sections &sections, Phase phase,
                   const io::RecordingInfo &info) {
  double factor = partType(info.type) == ElementType::F64 ? kDoubleFactor : 1;
  int64_t before = marginFor(sections, factor * kToleranceBefore);
  if (phase != Phase::Zero)
    return {[=](const Context &context) {
              return startCausal(context, sections, phase);
            },
            before};
  // A range must be long enough for the padding that the whole signal gets.
  int64_t padding = signal::sosfiltfiltPadding(sections);
  int64_t after =
      std::max(marginFor(sections, factor * kToleranceAfter), padding);
  int64_t rowBytes = info.channels * sizeOf(info.type);
  int64_t batch = batchFor(after, kBatchBytes / rowBytes);
  return {.start =
              [=](const Context &context) {
                return std::make_unique<HeldMarginOperator>(
                    context, sections, after,
                    context.isLive ? batchFor(after, 0) : batch);
              },
          .before = std::max(before, padding),
          .after = after,
          .zeroPhase = ZeroPhase{sections, rowBytes, after + batch}};
}

} // namespace

Step stepFor(const Filter &stage, io::RecordingInfo &info) {
  return recursiveStep(sectionsOf(stage, rateOf(info)), stage.phase, info);
}

Step stepFor(const Notch &stage, io::RecordingInfo &info) {
  return recursiveStep(sectionsOf(stage, rateOf(info)), stage.phase, info);
}

Step stepFor(const Sos &stage, io::RecordingInfo &info) {
  return recursiveStep(stage.sections, stage.phase, info);
}

} // namespace dspk::pipeline::detail
