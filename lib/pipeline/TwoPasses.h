// The passes of a zero-phase filter over a signal that comes in blocks.

#ifndef DSPK_LIB_PIPELINE_TWO_PASSES_H
#define DSPK_LIB_PIPELINE_TWO_PASSES_H

#include "lib/pipeline/Step.h"
#include "lib/signal/Cascade.h"

#include <deque>

namespace dspk::pipeline::detail {

/// Filters blocks forward as they come, and holds them until they are filtered
/// backward. States are a Cascade's, about levels().
class TwoPasses {
public:
  TwoPasses(const Context &context, std::span<const signal::Section> sections);

  /// Before the first block: takes the levels of another run over the signal,
  /// and with its `state` goes on from where that was.
  void adopt(const View &levels, const std::optional<View> &state = {});

  void push(const Block &block);
  /// The samples that have been through the forward pass alone.
  int64_t held() const { return heldSamples; }
  /// These two exist once a sample has been held.
  const View &levels() const { return channelLevels; }
  const View &forwardState() const { return forward; }

  // Each of these filters backward, emits the results in order, and returns the
  // state that has passed them all.

  /// From the state `beyond` the last sample, or else from rest.
  Array releaseFrom(const std::optional<View> &beyond, const Emit &emit);
  /// From a steady state, which the last `margin` samples make it forget. They
  /// are not emitted, and stay held.
  Array releaseAllBut(int64_t margin, const Emit &emit);
  /// The signal ends here.
  Array releaseLast(const Emit &emit);

  /// Forgets the samples that are held.
  void drop();

  /// The matrix that takes a state, as a column, through so many zeros.
  Array transition(int64_t samples);

private:
  void begin();
  Array reflect(int64_t first);
  void hold(const View &samples, double levelsRemoved);
  void filterBackward(const View &x, const View &y, Array &state);
  Array release(std::deque<Block> ready, Array state, const Emit &emit);

  Stream &stream;
  ElementType type;
  signal::detail::Cascade cascade;
  int64_t padding;

  /// The last inputs, enough to reflect.
  Block recent;
  bool hasLevels = false;
  Array channelLevels;
  bool started = false;
  Array forward;
  std::deque<Block> pending;
  int64_t heldSamples = 0;
  int64_t longest = 0;
};

} // namespace dspk::pipeline::detail

#endif // DSPK_LIB_PIPELINE_TWO_PASSES_H
