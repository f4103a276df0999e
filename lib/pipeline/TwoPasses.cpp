#include "lib/pipeline/TwoPasses.h"

#include "lib/signal/Samples.h"

#include <utility>

namespace dspk::pipeline::detail {

/// Removes up to `count` samples from the end of the last block.
static Block takeLast(std::deque<Block> &blocks, int64_t count) {
  Block last = std::move(blocks.back());
  blocks.pop_back();
  int64_t rest = std::max<int64_t>(last.samples() - count, 0);
  if (rest > 0)
    blocks.push_back(last.slice(0, rest));
  return last.slice(rest, last.samples());
}

TwoPasses::TwoPasses(const Context &context,
                     std::span<const signal::Section> sections)
    : stream(context.stream), type(context.type),
      cascade("sosfiltfilt", stream, sections, {.type = type}),
      padding(signal::sosfiltfiltPadding(sections)) {
  cascade.requireSteadyState();
}

void TwoPasses::adopt(const View &levels, const std::optional<View> &state) {
  channelLevels = Array::copyOf(stream, levels);
  hasLevels = true;
  started = state.has_value();
  if (state)
    forward = Array::copyOf(stream, *state);
}

void TwoPasses::push(const Block &block) {
  bool suffices = started && block.samples() > padding;
  recent = suffices || recent.samples() == 0
               ? block
               : Block::join(stream, std::array{recent.view(), block.view()});
  if (started)
    hold(block, /*levelsRemoved=*/1);
  else if (recent.samples() > padding)
    begin();
  if (started && recent.samples() > padding)
    recent = recent.slice(recent.samples() - padding - 1, recent.samples());
}

/// SciPy's padding about the levels, from `first` on in the terms of `recent`.
Array TwoPasses::reflect(int64_t first) {
  return signal::detail::extend(stream, recent, signal::Extension::Odd,
                                {first, std::max<int64_t>(padding, 1)},
                                levels());
}

void TwoPasses::begin() {
  if (!hasLevels)
    channelLevels =
        cascade.begin(recent, signal::Start::Steady, padding).levels;
  Array reflected = reflect(-padding);
  View head = reflected.view().select(0, 0);
  forward = cascade.steadyState(head.select(0, 0));
  cascade.run(head.slice(0, 0, padding), Block::like(stream, head, padding),
              forward, {cascade.noLevels()});
  hold(recent, /*levelsRemoved=*/1);
  started = true;
}

void TwoPasses::hold(const View &samples, double levelsRemoved) {
  Block filtered = Block::like(stream, samples, samples.shape()[0]);
  cascade.run(samples, filtered, forward, {levels(), levelsRemoved});
  heldSamples += filtered.samples();
  longest = std::max(longest, filtered.samples());
  pending.push_back(std::move(filtered));
}

void TwoPasses::drop() {
  pending.clear();
  heldSamples = 0;
}

void TwoPasses::filterBackward(const View &x, const View &y, Array &state) {
  double gain = cascade.levelGain();
  cascade.run(x.reverse(0), y.reverse(0), state, {levels(), 0, gain * gain});
}

Array TwoPasses::release(std::deque<Block> ready, Array state,
                         const Emit &emit) {
  int64_t left = 0;
  for (const Block &block : ready)
    left += block.samples();
  heldSamples -= left;

  // Each output takes the place of its inputs, and is no longer than one.
  std::deque<Block> outputs;
  while (left > 0) {
    int64_t end = std::min(left, longest);
    left -= end;
    const Block &output =
        outputs.emplace_front(Block::like(stream, ready.back(), end));
    while (end > 0) {
      Block part = takeLast(ready, end);
      filterBackward(part, output.slice(end - part.samples(), end), state);
      end -= part.samples();
    }
  }
  for (; !outputs.empty(); outputs.pop_front())
    emit(outputs.front());
  return state;
}

Array TwoPasses::releaseFrom(const std::optional<View> &beyond,
                             const Emit &emit) {
  Array state = beyond ? Array::copyOf(stream, *beyond)
                       : cascade.restingState(recent.view().shape()[1]);
  return release(std::exchange(pending, {}), std::move(state), emit);
}

Array TwoPasses::releaseAllBut(int64_t margin, const Emit &emit) {
  std::deque<Block> ready = std::exchange(pending, {});
  Array state = cascade.steadyState(
      ready.back().view().select(0, ready.back().samples() - 1));
  for (int64_t left = margin; left > 0; left -= pending.front().samples()) {
    const Block &part = pending.emplace_front(takeLast(ready, left));
    filterBackward(part, Block::like(stream, part, part.samples()), state);
  }
  return release(std::move(ready), std::move(state), emit);
}

Array TwoPasses::releaseLast(const Emit &emit) {
  if (!started) {
    padding = recent.samples() - 1;
    begin();
  }
  if (padding > 0)
    hold(reflect(recent.samples()).view().select(0, 0), /*levelsRemoved=*/0);
  return releaseAllBut(padding, emit);
}

Array TwoPasses::transition(int64_t samples) {
  // Each channel starts from one column of the identity.
  Dims shape = cascade.restingState(1).view().shape();
  int64_t side = shape[2] = shape[0] * shape[1];
  std::vector<double> identity(side * side);
  for (int64_t i = 0; i < side; ++i)
    identity[i * side + i] = 1;
  Array state =
      dspk::detail::uploadReals(stream, identity, cascade.stateType(), shape);

  // Longer pieces take fewer launches, and more memory.
  constexpr int64_t kPiece = 1 << 15;
  Block zeros(stream, type, std::min(samples, kPiece), side);
  stream.zero(zeros);
  for (; samples > 0; samples -= kPiece) {
    Block piece = zeros.slice(0, std::min(samples, kPiece));
    cascade.run(piece, Block::like(stream, piece, piece.samples()), state,
                {cascade.noLevels()});
  }
  return Array::copyOf(stream, state.view().reshape({side, side}));
}

} // namespace dspk::pipeline::detail
