#include "lib/signal/Taps.h"

#include "lib/signal/FastPieces.h"

namespace dspk::signal::detail {

using dspk::detail::realPart;

void applyTaps(Stream &stream, const View &x, const View &taps, const View &y,
               Mode mode) {
  // The output may be wider or narrower than the samples and taps would give.
  bool isTaken = weightedType(x, taps) == y.type();
  RealSamples samples(stream, x, isTaken ? x.type() : y.type());
  fir(stream, samples.view(), taps, y, {.mode = mode});
}

View tapsOf(const Ratio &ratio) {
  return ratio.isComplex() ? View::of(ratio.b) : realPart(View::of(ratio.b));
}

// The state adds to the first N outputs, and the next state is the N outputs
// beyond the end. Those are found in double precision, since a state may cancel
// the step to a large offset.
void runTaps(Stream &stream, const View &x, const Ratio &ratio, const View &y,
             const View &state) {
  int64_t samples = x.shape()[0], order = ratio.order();
  View taps = tapsOf(ratio);
  // Convolutions are fast only forward.
  if (samples > order)
    applyTaps(stream, directedLike(y, x), directedLike(y, taps),
              directedLike(y, y.slice(0, order, samples)), Mode::Valid);
  if (order == 0)
    return;

  Array ends = joinEnds(stream, x, order, state.type());
  int64_t length = ends.view().shape()[0], head = std::min(order, samples);
  Array storage(stream, state.type(), {length + order, x.shape()[1]});
  const View &outputs = storage;
  applyTaps(stream, ends, taps, outputs, Mode::Full);
  addTo(stream, state, outputs.slice(0, 0, order));
  arrange(stream, outputs, y.slice(0, 0, head));
  stream.copy(outputs.slice(0, length, length + order), state);
}

} // namespace dspk::signal::detail
