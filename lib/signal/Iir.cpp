// Causal and zero-phase filtering, as runs of a Cascade.

#include "dspk/Iir.h"

#include "lib/signal/Cascade.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Precision.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {

using detail::Cascade;
using detail::Channels;
using detail::RealSamples;
using dspk::detail::realType;
using dspk::detail::reject;

/// Checks that `y` suits the signal, and returns it as [T, C].
static View outputOf(std::string_view call, const Channels &x, const View &y,
                     ElementType type) {
  detail::checkTypes(call, x.matrix(), type, detail::Numbers::RealOrComplex);
  return x.matrixOf("y", y, {type, x.samples()});
}

static Array allocate(Stream &stream, const Channels &x) {
  return x.allocate(stream, {detail::resultType(x.matrix()), x.samples()});
}

/// Has `work` fill `y` from `x`, as real matrices of one type.
static void onFloats(Stream &stream, const View &x, const View &y,
                     const detail::MatrixWork &work) {
  detail::onRealChannels(stream, x, y, [&](const View &from, const View &to) {
    work(RealSamples(stream, from, to.type()).view(), to);
  });
}

namespace {

/// A causal filter's way through one signal.
class Course {
public:
  /// Begins with `x`, which is not empty.
  Course(Cascade &cascade, const View &x, Start start) {
    // From rest, an output that has yet to rise would drown in the level.
    if (start == Start::Steady || cascade.blocksLevel()) {
      Cascade::Beginning beginning = cascade.begin(x, start);
      levels = std::move(beginning.levels);
      state = std::move(beginning.state);
      shift = {levels, 1, cascade.levelGain()};
    } else {
      state = cascade.restingState(x.shape()[1]);
      shift = {cascade.noLevels()};
    }
  }

  void run(Cascade &cascade, const View &x, const View &y) {
    cascade.run(x, y, state, shift);
  }

private:
  Array levels;
  Cascade::Shift shift;
  Array state;
};

} // namespace

/// As [sections, 2, C].
static std::optional<View> checkState(std::string_view name,
                                      const std::optional<View> &state,
                                      const Channels &x, ElementType type,
                                      int64_t sections) {
  if (!state)
    return std::nullopt;
  if (realType(state->type()) == ElementType::F64)
    type = isComplex(type) ? ElementType::C128 : ElementType::F64;
  return x.matrixOf(name, *state, {type, 2, sections});
}

void sosfilt(Stream &stream, const View &x, std::span<const Section> sections,
             const View &y, const SosfiltOptions &options) {
  Channels input("sosfilt", "x", x, options.axis);
  View output = outputOf("sosfilt", input, y, y.type());
  std::optional<View> given =
      options.finalState ? options.finalState : options.initialState;
  Cascade cascade(
      "sosfilt", stream, sections,
      {realType(y.type()),
       given ? std::optional(realType(given->type())) : std::nullopt,
       !given && detail::showsDrift(input.matrix())});
  std::optional zi = checkState("initialState", options.initialState, input,
                                y.type(), std::ssize(sections));
  std::optional zf = checkState("finalState", options.finalState, input,
                                y.type(), std::ssize(sections));
  if (zi && options.start == Start::Steady)
    reject("sosfilt: give either an initial state or a steady start, not both");
  if (zf && realType(zf->type()) != cascade.stateType())
    reject("sosfilt: f32 cannot hold this filter's state, so 'finalState' must "
           "be f64");
  if (options.start == Start::Steady)
    cascade.requireSteadyState();

  onFloats(stream, input.matrix(), output,
           [&](const View &from, const View &to) {
             if (!given) {
               if (!from.empty())
                 Course(cascade, from, options.start).run(cascade, from, to);
               return;
             }
             Array state = zi ? cascade.fromSciPy(*zi)
                           : options.start == Start::Steady && !from.empty()
                               ? cascade.steadyState(from.select(0, 0))
                               : cascade.restingState(from.shape()[1]);
             cascade.run(from, to, state, {cascade.noLevels()});
             if (zf)
               cascade.toSciPy(state, *zf);
           });
}

Array sosfilt(Stream &stream, const View &x, std::span<const Section> sections,
              const SosfiltOptions &options) {
  Array y = allocate(stream, Channels("sosfilt", "x", x, options.axis));
  sosfilt(stream, x, sections, y, options);
  return y;
}

static void filterBothWays(Stream &stream, Cascade &cascade, const View &x,
                           const View &y, Extension extension,
                           int64_t padding) {
  // The padding is a signal of its own at each end, which the state runs
  // through. Going back, the one at the start no longer matters. All that lies
  // between the input and the output is about the levels.
  auto [levels, state] = cascade.begin(x, Start::Steady, padding);
  Array pads = detail::extend(stream, x, extension,
                              {-padding, padding, 2, x.shape()[0] + padding},
                              levels.view());
  View head = pads.view().select(0, 0), tail = pads.view().select(0, 1);
  Array edge(stream, y.type(), head.shape());
  Array forward = detail::allocateLike(stream, y, y.type());

  View none = cascade.noLevels();
  if (padding)
    state = cascade.steadyState(head.select(0, 0));
  cascade.run(head, edge, state, {none});
  cascade.run(x, forward, state, {levels, 1, 0});
  cascade.run(tail, edge, state, {none});

  View backEdge = edge.view().reverse(0), back = forward.view().reverse(0);
  double gain = cascade.levelGain();
  state = cascade.steadyState((padding ? backEdge : back).select(0, 0));
  cascade.run(backEdge, tail.reverse(0), state, {none});
  cascade.run(back, y.reverse(0), state, {levels, 0, gain * gain});
}

void sosfiltfilt(Stream &stream, const View &x,
                 std::span<const Section> sections, const View &y,
                 const SosfiltfiltOptions &options) {
  Channels input("sosfiltfilt", "x", x, options.axis);
  View output = outputOf("sosfiltfilt", input, y, y.type());
  Cascade cascade("sosfiltfilt", stream, sections,
                  {.type = realType(y.type()),
                   .drifts = detail::showsDrift(input.matrix())});
  cascade.requireSteadyState();
  int64_t padding = options.padding.value_or(sosfiltfiltPadding(sections));
  if (padding < 0 || padding >= input.samples())
    reject("sosfiltfilt: the padding is {} samples, but must be at least 0 and "
           "less than the signal's {}",
           padding, input.samples());
  if (output.empty())
    return;

  onFloats(
      stream, input.matrix(), output, [&](const View &from, const View &to) {
        filterBothWays(stream, cascade, from, to, options.extension, padding);
      });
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
  std::optional<Course> course;
  int64_t channels = 0;
};

IirFilter::IirFilter(Stream stream, std::span<const Section> sections,
                     ElementType type, Start start, bool mayDrift) {
  if (isInteger(type))
    reject("IirFilter: the type is {}, but must be f32, f64, c64 or c128",
           toString(type));
  state = std::make_unique<State>(
      State{stream,
            Cascade("IirFilter", stream, sections,
                    {.type = realType(type),
                     .drifts = mayDrift && detail::hasFloat64(stream)}),
            type, start});
  if (start == Start::Steady)
    state->cascade.requireSteadyState();
}

IirFilter::IirFilter(IirFilter &&other) noexcept = default;
IirFilter &IirFilter::operator=(IirFilter &&other) noexcept = default;
IirFilter::~IirFilter() = default;

void IirFilter::apply(const View &x, const View &y, size_t axis) {
  auto &[stream, cascade, type, start, course, channels] = *state;
  Channels input("IirFilter", "x", x, axis);
  View output = outputOf("IirFilter", input, y, type);
  if (course && channels != input.count())
    reject("IirFilter: this piece has {} channels, but the earlier ones had {}",
           input.count(), channels);
  if (output.empty())
    return;
  onFloats(stream, input.matrix(), output,
           [&](const View &from, const View &to) {
             if (course)
               return course->run(cascade, from, to);
             Course first(cascade, from, start);
             first.run(cascade, from, to);
             course = std::move(first);
           });
  channels = input.count();
}

void IirFilter::reset() { state->course.reset(); }

} // namespace dspk::signal
