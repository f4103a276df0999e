#include "lib/pipeline/Checkpoints.h"

#include "checkpoints.dspk.h"
#include "lib/pipeline/TwoPasses.h"
#include "lib/support/Arrays.h"
#include "lib/support/Transfers.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <numeric>

namespace dspk::pipeline::detail {
namespace {

using dspk::detail::ceilDiv;

// The parts of the memory, as divisors. Margins that are held spare a survey,
// but once there are surveys, each holds those of the earlier stages again.
// Longer segments need fewer states, but lengthen the shortest run. The more
// states are kept, the more ranges that are read out of order find theirs.
constexpr int64_t kMarginsPart = 2;
constexpr int64_t kMarginsPartBesideSurveys = 16;
constexpr int64_t kSegmentPart = 16;
constexpr int64_t kStatesPart = 8;

/// A run needs its own stretch and the next.
constexpr int64_t kFewestKept = 2;

/// Calls `take` with the parts of `block` that lie in one segment each, and
/// `conclude` at the end of a segment. `position` is that of the block.
void cutAtEnds(const Checkpoints &grid, const Block &block, int64_t &position,
               const Emit &take, const std::function<void()> &conclude) {
  for (int64_t done = 0; done < block.samples();) {
    int64_t end = grid.inputsFor({position, position + 1}).end;
    int64_t count = std::min(end - position, block.samples() - done);
    take(block.slice(done, done + count));
    done += count;
    position += count;
    if (position == end)
      conclude();
  }
}

Array tableOf(Stream &stream, const View &state, int64_t rows) {
  return dspk::detail::zeros(stream, state.type(),
                             state.insertAxis(0, rows).shape());
}

} // namespace

/// Filters one segment after another, from the states of their stretches.
class Checkpoints::Segments : public Operator {
public:
  Segments(Checkpoints &owner, const Context &context)
      : owner(owner), context(context), passes(context, owner.sections),
        position(context.firstInput), segment(owner.segmentOf(position)) {}

  void push(const Block &block, const Emit &emit) override {
    auto take = [&](const Block &part) {
      if (!stretch || stretch->index != segment / owner.segmentsInStretch)
        enterStretch();
      passes.push(part);
    };
    cutAtEnds(owner, block, position, take, [&] {
      View beyond = stretch->backward.view().select(0, row() + 1);
      if (++segment == owner.segments)
        passes.releaseLast(emit);
      else
        passes.releaseFrom(beyond, emit);
    });
  }

private:
  int64_t row() const { return segment % owner.segmentsInStretch; }

  void enterStretch() {
    stretch.reset();
    stretch = owner.fetch(context, segment / owner.segmentsInStretch);
    if (segment == 0)
      passes.adopt(*owner.levels);
    else
      passes.adopt(*owner.levels, stretch->forward.view().select(0, row()));
  }

  Checkpoints &owner;
  Context context;
  TwoPasses passes;
  int64_t position;
  int64_t segment;
  std::shared_ptr<const Stretch> stretch;
};

Checkpoints::Checkpoints(const Step &step, int64_t length, int64_t overlap,
                         int64_t memory)
    : sections(step.zeroPhase->sections), length(length) {
  int64_t rowBytes = step.zeroPhase->rowBytes;
  int64_t stretch = std::min(std::max(step.before, overlap), length);
  // Two passes have two values for each section, which may be twice as wide as
  // a sample.
  int64_t rowsOfStates = 8 * std::ssize(sections);
  // At the root, a segment and the states of a stretch take the least in all.
  auto balanced = static_cast<int64_t>(std::sqrt(stretch * rowsOfStates));
  // Each end of the signal is reflected from within one segment.
  int64_t padding = signal::sosfiltfiltPadding(sections);
  segment = std::max({std::min(memory / kSegmentPart / rowBytes, stretch),
                      balanced, padding + 1});
  segments = std::max<int64_t>(ceilDiv(length - padding, segment), 1);
  segmentsInStretch = ceilDiv(stretch, segment);
  warmUp = ceilDiv(step.before, segment);
  stretchesKept =
      std::max(kFewestKept, memory / kStatesPart / rowBytes / rowsOfStates /
                                (segmentsInStretch + 1));
}

int64_t Checkpoints::segmentOf(int64_t sample) const {
  return std::min(sample / segment, segments - 1);
}

Range Checkpoints::samplesOf(Range part) const {
  return {std::max<int64_t>(part.begin, 0) * segment,
          part.end < segments ? part.end * segment : length};
}

Range Checkpoints::segmentsOf(int64_t stretch) const {
  return {stretch * segmentsInStretch,
          std::min((stretch + 1) * segmentsInStretch, segments)};
}

Range Checkpoints::inputsFor(Range outputs) const {
  return samplesOf({segmentOf(outputs.begin), segmentOf(outputs.end - 1) + 1});
}

Range Checkpoints::reachOf(Range outputs) const {
  int64_t first = segmentOf(outputs.begin) / segmentsInStretch;
  int64_t last = segmentOf(outputs.end - 1) / segmentsInStretch;
  return samplesOf(
      {segmentsOf(first).begin - warmUp, segmentsOf(last + 1).end});
}

std::unique_ptr<Operator> Checkpoints::start(const Context &context) {
  return std::make_unique<Segments>(*this, context);
}

std::shared_ptr<const Checkpoints::Stretch>
Checkpoints::fetch(const Context &context, int64_t index) {
  // Other runs wait, rather than make the same survey.
  std::lock_guard lock(mutex);
  std::shared_ptr<Stretch> stretch = findOrSurvey(context, index);
  if (stretch->isClosed)
    return stretch;
  Stream &stream = context.stream;
  std::optional<Array> beyond;
  if (segmentsOf(index).end < segments) {
    std::shared_ptr<Stretch> next = findOrSurvey(context, index + 1);
    auto startOf = [&](const View &table) {
      return Array::copyOf(stream, table.select(0, 0));
    };
    beyond = next->isClosed ? startOf(next->backward)
                            : startOf(carry(stream, *next, std::nullopt));
  }
  Array backward = carry(stream, *stretch, beyond);
  stream.synchronize();
  stretch->backward = std::move(backward);
  stretch->isClosed = true;
  return stretch;
}

std::shared_ptr<Checkpoints::Stretch> Checkpoints::find(int64_t index) {
  auto found = std::ranges::find(kept, index, &Stretch::index);
  if (found == kept.end())
    return nullptr;
  kept.splice(kept.begin(), kept, found);
  return *found;
}

std::shared_ptr<Checkpoints::Stretch>
Checkpoints::findOrSurvey(const Context &context, int64_t index) {
  if (std::shared_ptr<Stretch> known = find(index))
    return known;
  return kept.emplace_front(std::make_shared<Stretch>(survey(context, index)));
}

Checkpoints::Stretch Checkpoints::survey(const Context &context,
                                         int64_t index) {
  Stream &stream = context.stream;
  TwoPasses passes(context, sections);
  Range own = segmentsOf(index), read{own.begin - warmUp, own.end};
  Stretch stretch{index};
  auto saveForward = [&](int64_t row) {
    const View &state = passes.forwardState();
    if (stretch.forward.view().rank() <= state.rank()) {
      stretch.forward = tableOf(stream, state, own.end - own.begin + 1);
      stretch.backward = tableOf(stream, state, own.end - own.begin);
    }
    stream.copy(state, stretch.forward.view().select(0, row));
  };
  if (std::shared_ptr<Stretch> earlier = find(index - 1)) {
    read.begin = own.begin;
    passes.adopt(*levels, earlier->forward.view().select(0, segmentsInStretch));
    saveForward(0);
  } else if (levels) {
    passes.adopt(*levels);
  }
  kept.resize(std::min(std::ssize(kept), stretchesKept - 1));

  int64_t position = samplesOf(read).begin;
  auto conclude = [&] {
    int64_t finished = segmentOf(position - 1), row = finished - own.begin;
    if (row == -1)
      saveForward(0);
    if (row < 0)
      return passes.drop();
    auto discard = [](const Block &) {};
    Array state = finished + 1 == segments
                      ? passes.releaseLast(discard)
                      : passes.releaseFrom(std::nullopt, discard);
    saveForward(row + 1);
    stream.copy(state, stretch.backward.view().select(0, row));
  };
  context.replay(samplesOf(read), [&](const Block &block) {
    cutAtEnds(
        *this, block, position, [&](const Block &part) { passes.push(part); },
        conclude);
  });
  if (!levels) {
    transition = passes.transition(segment);
    levels = Array::copyOf(stream, passes.levels());
  }
  // Runs on other streams will read it.
  stream.synchronize();
  return stretch;
}

/// The backward states of a stretch that is not closed, from that `beyond` it,
/// or else from rest.
Array Checkpoints::carry(Stream &stream, const Stretch &stretch,
                         const std::optional<View> &beyond) const {
  const View &own = stretch.backward;
  int64_t rows = own.shape()[0];
  Array states = tableOf(stream, own.select(0, 0), rows + 1);
  if (beyond)
    stream.copy(*beyond, states.view().select(0, rows));
  auto asColumns = [&](const View &table) {
    return table.reshape(
        {table.shape()[0], transition.view().shape()[0], table.shape()[3]});
  };
  kernels::carryBackward(stream, asColumns(own), transition, asColumns(states));
  return states;
}

void boundMemory(std::span<Step> steps, std::span<const int64_t> lengths,
                 int64_t memory) {
  if (memory < 1)
    dspk::detail::reject("'memory' must be at least 1 byte, not {}", memory);
  auto bytesHeld = [&](size_t index) {
    const std::optional<ZeroPhase> &filter = steps[index].zeroPhase;
    return filter ? std::min(filter->mostHeld, lengths[index]) *
                        static_cast<double>(filter->rowBytes)
                  : 0;
  };
  std::vector<size_t> order(steps.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](size_t index) {
    return std::pair(bytesHeld(index), index);
  });
  std::vector<bool> isHeld(steps.size());
  double all = std::transform_reduce(order.begin(), order.end(), 0.0,
                                     std::plus(), bytesHeld);
  auto room = static_cast<double>(memory);
  if (all <= room / kMarginsPart)
    return;
  room /= kMarginsPartBesideSurveys;
  for (size_t index : order)
    isHeld[index] = (room -= bytesHeld(index)) >= 0;

  int64_t sharers = std::ranges::count(isHeld, false);
  double overlap = 0;
  for (size_t index = 0; index < steps.size(); ++index) {
    Step &step = steps[index];
    if (!isHeld[index])
      step.checkpoints = std::make_shared<Checkpoints>(
          step, lengths[index],
          static_cast<int64_t>(std::min<double>(overlap, lengths[index])),
          memory / sharers);
    overlap += step.checkpoints ? 2 * step.checkpoints->segmentLength()
                                : step.before + step.after;
    if (step.resampling)
      overlap = overlap * step.resampling->up / step.resampling->down;
  }
}

} // namespace dspk::pipeline::detail
