// Causal and zero-phase filtering, as runs of a Cascade.

#include "dspk/Iir.h"

#include "lib/signal/Cascade.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {

using detail::Cascade;
using detail::Channels;
using detail::RealSamples;
using dspk::detail::reject;

/// Checks that `y` suits the signal, and returns it as [T, C].
static View outputOf(std::string_view call, const Channels &x, const View &y,
                     ElementType type) {
  detail::checkTypes(call, x.matrix(), type);
  return x.matrixOf("y", y, {type, x.samples()});
}

static Array allocate(Stream &stream, const Channels &x) {
  return x.allocate(stream, {detail::resultType(x.matrix()), x.samples()});
}

static Array firstState(Cascade &cascade, const View &x, Start start) {
  if (start == Start::Steady && !x.empty())
    return cascade.steadyState(x.select(0, 0));
  return cascade.restingState(x.shape()[1]);
}

void sosfilt(Stream &stream, const View &x, std::span<const Section> sections,
             const View &y, const SosfiltOptions &options) {
  Channels input("sosfilt", "x", x, options.axis);
  View output = outputOf("sosfilt", input, y, y.type());
  Cascade cascade("sosfilt", stream, sections, y.type());
  Channels::Result shape{y.type(), 2, std::ssize(sections)};
  std::optional<View> zi, zf;
  if (options.initialState)
    zi = input.matrixOf("initialState", *options.initialState, shape);
  if (options.finalState)
    zf = input.matrixOf("finalState", *options.finalState, shape);
  if (zi && options.start == Start::Steady)
    reject("sosfilt: give either an initial state or a steady start, not both");

  RealSamples samples(stream, input.matrix(), y.type());
  Array state = zi ? cascade.fromSciPy(*zi)
                   : firstState(cascade, samples.view(), options.start);
  cascade.run(samples.view(), output, state);
  if (zf)
    cascade.toSciPy(state, *zf);
}

Array sosfilt(Stream &stream, const View &x, std::span<const Section> sections,
              const SosfiltOptions &options) {
  Array y = allocate(stream, Channels("sosfilt", "x", x, options.axis));
  sosfilt(stream, x, sections, y, options);
  return y;
}

void sosfiltfilt(Stream &stream, const View &x,
                 std::span<const Section> sections, const View &y,
                 const SosfiltfiltOptions &options) {
  Channels input("sosfiltfilt", "x", x, options.axis);
  View output = outputOf("sosfiltfilt", input, y, y.type());
  Cascade cascade("sosfiltfilt", stream, sections, y.type());
  cascade.requireSteadyState();
  int64_t padding = options.padding.value_or(sosfiltfiltPadding(sections));
  if (padding < 0 || padding >= input.samples())
    reject("sosfiltfilt: the padding is {} samples, but must be at least 0 and "
           "less than the signal's {}",
           padding, input.samples());
  if (output.empty())
    return;

  // The padding is a signal of its own at each end, which the state runs
  // through. Going back, the one at the start no longer matters.
  RealSamples samples(stream, input.matrix(), y.type());
  Array pads =
      detail::extend(stream, samples.view(), options.extension,
                     {-padding, padding, 2, input.samples() + padding});
  View head = pads.view().select(0, 0), tail = pads.view().select(0, 1);
  Array edge(stream, y.type(), head.shape());
  Array forward = detail::allocateLike(stream, output, y.type());

  Array state =
      cascade.steadyState((padding ? head : samples.view()).select(0, 0));
  cascade.run(head, edge, state);
  cascade.run(samples.view(), forward, state);
  cascade.run(tail, edge, state);

  View backEdge = edge.view().reverse(0), back = forward.view().reverse(0);
  state = cascade.steadyState((padding ? backEdge : back).select(0, 0));
  cascade.run(backEdge, tail.reverse(0), state);
  cascade.run(back, output.reverse(0), state);
}

Array sosfiltfilt(Stream &stream, const View &x,
                  std::span<const Section> sections,
                  const SosfiltfiltOptions &options) {
  Array y = allocate(stream, Channels("sosfiltfilt", "x", x, options.axis));
  sosfiltfilt(stream, x, sections, y, options);
  return y;
}

struct IirFilter::State {
  Stream stream;
  Cascade cascade;
  ElementType type;
  Start start;
  /// Absent until a sample has come.
  std::optional<Array> carried;
};

IirFilter::IirFilter(Stream stream, std::span<const Section> sections,
                     ElementType type, Start start) {
  if (type != ElementType::F32 && type != ElementType::F64)
    reject("IirFilter: the type is {}, but must be f32 or f64", toString(type));
  state = std::make_unique<State>(
      State{stream, Cascade("IirFilter", stream, sections, type), type, start});
  if (start == Start::Steady)
    state->cascade.requireSteadyState();
}

IirFilter::IirFilter(IirFilter &&other) noexcept = default;
IirFilter &IirFilter::operator=(IirFilter &&other) noexcept = default;
IirFilter::~IirFilter() = default;

void IirFilter::apply(const View &x, const View &y, size_t axis) {
  auto &[stream, cascade, type, start, carried] = *state;
  Channels input("IirFilter", "x", x, axis);
  View output = outputOf("IirFilter", input, y, type);
  if (carried && carried->view().shape()[2] != input.count())
    reject("IirFilter: this piece has {} channels, but the earlier ones had {}",
           input.count(), carried->view().shape()[2]);
  if (output.empty())
    return;
  RealSamples samples(stream, input.matrix(), type);
  if (carried)
    return cascade.run(samples.view(), output, *carried);
  Array first = firstState(cascade, samples.view(), start);
  cascade.run(samples.view(), output, first);
  carried = std::move(first);
}

void IirFilter::reset() { state->carried.reset(); }

} // namespace dspk::signal
