// Causal and zero-phase filtering, as runs of a Cascade. Complex sections run
// as a DirectForm.

#include "dspk/Iir.h"

#include "lib/signal/Cascade.h"
#include "lib/signal/DirectForm.h"
#include "lib/signal/FastPieces.h"
#include "lib/signal/FilterArguments.h"
#include "lib/signal/Precision.h"

#include <utility>

namespace dspk::signal {

using detail::Cascade;
using detail::Channels;
using detail::DirectForm;
using detail::Ratio;
using dspk::detail::checkApart;
using dspk::detail::realType;
using dspk::detail::reject;

/// The cascade for the whole signal `x`, which has no states to exchange.
static std::shared_ptr<Cascade> cascadeFor(std::string_view call,
                                           Stream &stream,
                                           std::span<const Section> sections,
                                           const View &x, ElementType output) {
  Cascade::Use use = {realType(output)};
  std::shared_ptr cascade = Cascade::of(call, stream, sections, use);
  use.drifts = cascade->mindsDrift() && detail::showsDrift(x);
  return use.drifts ? Cascade::of(call, stream, sections, use) : cascade;
}

static std::vector<Ratio> ratiosOf(std::string_view call,
                                   std::span<const ComplexSection> sections) {
  if (sections.empty())
    reject("{}: the filter has no sections", call);
  std::vector<Ratio> ratios;
  for (const auto &[b, a] : sections) {
    Ratio ratio = Ratio::of(call, {b.begin(), b.end()}, {a.begin(), a.end()});
    std::complex middle = ratio.a[1] / -2.0;
    std::complex spread = std::sqrt(middle * middle - ratio.a[2]);
    detail::checkPole(
        call, ratios.size(),
        std::max(std::abs(middle + spread), std::abs(middle - spread)));
    ratios.push_back(std::move(ratio));
  }
  return ratios;
}

namespace {

/// A cascade's way through one signal, which may come in pieces.
class Course {
public:
  explicit Course(Start start) : start(start) {}

  void run(Stream &stream, Cascade &cascade, const View &x, const View &y) {
    detail::inFastPieces(stream, x, y, cascade.signalType(),
                         [&](const View &from, const View &to) {
                           if (state.view().empty())
                             begin(cascade, from);
                           cascade.run(from, to, state, shift);
                         });
  }

private:
  void begin(Cascade &cascade, const View &x) {
    // From rest, an output that has yet to rise would drown in the level.
    if (start == Start::Steady || cascade.blocksLevel()) {
      Cascade::Beginning beginning = cascade.begin(x, start);
      levels = std::move(beginning.levels);
      state = std::move(beginning.state);
      shift = {levels, 1, cascade.levelGain()};
    } else {
      state = cascade.restingState(x.shape()[1]);
    }
  }

  Start start;
  Array levels;
  detail::Shift shift;
  /// Empty until a sample has come.
  Array state;
};

} // namespace

static auto statesOf(const Channels &x, const View &y,
                     const SosfiltOptions &options, int64_t sections) {
  if (options.initialState && options.start == Start::Steady)
    reject("sosfilt: give either an initial state or a steady start, not both");
  return detail::statesOf(x, y.type(), options, 2, sections);
}

void sosfilt(Stream &stream, const View &x, std::span<const Section> sections,
             const View &y, const SosfiltOptions &options) {
  Channels input("sosfilt", "x", x, options.axis);
  View output = detail::outputOf("sosfilt", input, y, false);
  checkApart("sosfilt", x, y);
  std::optional<View> given =
      options.finalState ? options.finalState : options.initialState;
  std::shared_ptr cascade =
      given ? Cascade::of("sosfilt", stream, sections,
                          {realType(y.type()), realType(given->type())})
            : cascadeFor("sosfilt", stream, sections, input.matrix(), y.type());
  auto [zi, zf] = statesOf(input, y, options, std::ssize(sections));
  if (zf && realType(zf->type()) != cascade->stateType())
    reject("sosfilt: f32 cannot hold this filter's state, so 'finalState' must "
           "be f64");
  bool isSteady = options.start == Start::Steady;
  if (isSteady)
    cascade->requireSteadyState();
  if (!given)
    return Course(options.start).run(stream, *cascade, input.matrix(), output);

  int64_t channels = input.count() * (isComplex(y.type()) ? 2 : 1);
  Array state = zi ? cascade->fromSciPy(*zi) : cascade->restingState(channels);
  detail::inFastPieces(stream, input.matrix(), output, cascade->signalType(),
                       [&](const View &from, const View &to) {
                         if (std::exchange(isSteady, false))
                           state = cascade->steadyState(from.select(0, 0));
                         cascade->run(from, to, state);
                       });
  if (zf)
    cascade->toSciPy(state, *zf);
}

void sosfilt(Stream &stream, const View &x,
             std::span<const ComplexSection> sections, const View &y,
             const SosfiltOptions &options) {
  Channels input("sosfilt", "x", x, options.axis);
  View output = detail::outputOf("sosfilt", input, y, true);
  checkApart("sosfilt", x, y);
  std::shared_ptr filter =
      DirectForm::of(stream, ratiosOf("sosfilt", sections));
  auto [zi, zf] = statesOf(input, y, options, std::ssize(sections));
  Array state =
      options.start == Start::Steady && !output.empty()
          ? filter->steadyState("sosfilt", stream, input.matrix(), y.type())
          : filter->startingState(stream, output, zi);
  filter->run(stream, input.matrix(), output, state);
  if (zf)
    detail::arrange(stream, state, *zf);
}

Array sosfilt(Stream &stream, const View &x, std::span<const Section> sections,
              const SosfiltOptions &options) {
  Array y =
      detail::allocateOutput(stream, Channels("sosfilt", "x", x, options.axis),
                             detail::isComplexState(options.initialState));
  sosfilt(stream, x, sections, y, options);
  return y;
}

Array sosfilt(Stream &stream, const View &x,
              std::span<const ComplexSection> sections,
              const SosfiltOptions &options) {
  Array y = detail::allocateOutput(
      stream, Channels("sosfilt", "x", x, options.axis), true);
  sosfilt(stream, x, sections, y, options);
  return y;
}

static void runBothWays(Stream &stream, Cascade &cascade, const View &x,
                        const View &y, Extension extension, int64_t padding) {
  // The padding is a signal of its own at each end, which the state runs
  // through. Going back, the one at the start no longer matters. All that lies
  // between the input and the output is about the levels.
  Array copy;
  // The levels and the padding come from these, as real channels.
  View ends = x;
  if (x.type() != y.type() || isComplex(y.type())) {
    copy = detail::joinEnds(stream, x, padding + 1, y.type());
    ends = detail::asRealChannels(copy);
  }
  auto [levels, state] = cascade.begin(ends, Start::Steady, padding);
  Array pads = detail::extend(stream, ends, extension,
                              {-padding, padding, 2, ends.shape()[0] + padding},
                              levels.view());
  View head = pads.view().select(0, 0), tail = pads.view().select(0, 1);
  Array edge(stream, ends.type(), head.shape());
  Array forward = detail::allocateFast(stream, y, y.type());

  if (padding)
    state = cascade.steadyState(head.select(0, 0));
  cascade.run(head, edge, state, {levels});
  cascade.run(x, forward, state, {levels, 1, 0});
  cascade.run(tail, edge, state, {levels});

  View backEdge = edge.view().reverse(0), back = forward.view().reverse(0);
  double gain = cascade.levelGain();
  if (!padding)
    copy = detail::denseCopy(stream, back.slice(0, 0, 1), y.type());
  state = cascade.steadyState(
      (padding ? backEdge : detail::asRealChannels(copy)).select(0, 0));
  cascade.run(backEdge, tail.reverse(0), state, {levels});
  cascade.run(back, y.reverse(0), state, {levels, 0, gain * gain});
}

static int64_t defaultPadding(const auto &sections) {
  int64_t zeros = 0, poles = 0;
  for (const auto &[b, a] : sections) {
    zeros += b[2] == 0.0 ? 1 : 2;
    poles += a[2] == 0.0 ? 1 : 2;
  }
  return 3 * (std::max(zeros, poles) + 1);
}

int64_t sosfiltfiltPadding(std::span<const Section> sections) {
  return defaultPadding(sections);
}

void sosfiltfilt(Stream &stream, const View &x,
                 std::span<const Section> sections, const View &y,
                 const SosfiltfiltOptions &options) {
  Channels input("sosfiltfilt", "x", x, options.axis);
  View output = detail::outputOf("sosfiltfilt", input, y, false);
  std::shared_ptr cascade =
      cascadeFor("sosfiltfilt", stream, sections, input.matrix(), y.type());
  cascade->requireSteadyState();
  int64_t padding = options.padding.value_or(defaultPadding(sections));
  detail::checkPadding("sosfiltfilt", input, padding);
  if (!output.empty())
    runBothWays(stream, *cascade, input.matrix(), output, options.extension,
                padding);
}

void sosfiltfilt(Stream &stream, const View &x,
                 std::span<const ComplexSection> sections, const View &y,
                 const SosfiltfiltOptions &options) {
  Channels input("sosfiltfilt", "x", x, options.axis);
  View output = detail::outputOf("sosfiltfilt", input, y, true);
  std::shared_ptr filter =
      DirectForm::of(stream, ratiosOf("sosfiltfilt", sections));
  int64_t padding = options.padding.value_or(defaultPadding(sections));
  detail::checkPadding("sosfiltfilt", input, padding);
  filter->runBothWays("sosfiltfilt", stream, input.matrix(), output,
                      options.extension, padding);
}

Array sosfiltfilt(Stream &stream, const View &x,
                  std::span<const Section> sections,
                  const SosfiltfiltOptions &options) {
  Array y = detail::allocateOutput(
      stream, Channels("sosfiltfilt", "x", x, options.axis), false);
  sosfiltfilt(stream, x, sections, y, options);
  return y;
}

Array sosfiltfilt(Stream &stream, const View &x,
                  std::span<const ComplexSection> sections,
                  const SosfiltfiltOptions &options) {
  Array y = detail::allocateOutput(
      stream, Channels("sosfiltfilt", "x", x, options.axis), true);
  sosfiltfilt(stream, x, sections, y, options);
  return y;
}

std::vector<std::array<std::complex<double>, 2>>
sosfiltZi(std::span<const ComplexSection> sections) {
  detail::Complexes values =
      detail::steadyStates("sosfiltZi", ratiosOf("sosfiltZi", sections));
  std::vector<std::array<std::complex<double>, 2>> states;
  for (size_t i = 0; i < values.size(); i += 2)
    states.push_back({values[i], values[i + 1]});
  return states;
}

struct IirFilter::State {
  Stream stream;
  ElementType type;
  Start start;
  /// Those of the pieces so far, if a sample has come.
  std::optional<int64_t> channels;

  /// For real sections.
  std::unique_ptr<Cascade> cascade;
  Course course{start};
  /// For complex ones.
  std::unique_ptr<DirectForm> direct;
  Array directState;
};

IirFilter::IirFilter(Stream stream, std::span<const Section> sections,
                     ElementType type, Start start, bool mayDrift)
    : state(std::make_unique<State>(State{stream, type, start})) {
  if (isInteger(type))
    reject("IirFilter: the type is {}, but must be f32, f64, c64 or c128",
           toString(type));
  Cascade::Use use = {realType(type)};
  use.drifts =
      mayDrift && use.type == ElementType::F32 && detail::hasFloat64(stream);
  state->cascade =
      std::make_unique<Cascade>("IirFilter", stream, sections, use);
  if (start == Start::Steady)
    state->cascade->requireSteadyState();
}

IirFilter::IirFilter(Stream stream, std::span<const ComplexSection> sections,
                     ElementType type, Start start)
    : state(std::make_unique<State>(State{stream, type, start})) {
  if (!isComplex(type))
    reject("IirFilter: the type is {}, but must be complex as the sections are",
           toString(type));
  state->direct =
      std::make_unique<DirectForm>(stream, ratiosOf("IirFilter", sections));
}

IirFilter::IirFilter(IirFilter &&other) noexcept = default;
IirFilter &IirFilter::operator=(IirFilter &&other) noexcept = default;
IirFilter::~IirFilter() = default;

void IirFilter::apply(const View &x, const View &y, size_t axis) {
  auto &[stream, type, start, channels, cascade, course, direct, directState] =
      *state;
  Channels input("IirFilter", "x", x, axis);
  detail::checkTypes("IirFilter", x, type, detail::Numbers::RealOrComplex);
  View output = input.matrixOf("y", y, {type, input.samples()});
  if (channels && channels != input.count())
    reject("IirFilter: this piece has {} channels, but the earlier ones had {}",
           input.count(), *channels);
  if (output.empty())
    return;
  checkApart("IirFilter", x, y);
  if (cascade) {
    course.run(stream, *cascade, input.matrix(), output);
  } else {
    if (!channels)
      directState =
          start == Start::Steady
              ? direct->steadyState("IirFilter", stream, input.matrix(), type)
              : direct->startingState(stream, output);
    direct->run(stream, input.matrix(), output, directState);
  }
  channels = input.count();
}

void IirFilter::reset() {
  state->channels.reset();
  state->course = Course(state->start);
}

} // namespace dspk::signal
