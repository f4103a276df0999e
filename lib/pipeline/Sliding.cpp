// The stages whose outputs each depend on a window of inputs.

#include "lib/pipeline/Step.h"

#include "dspk/Delay.h"
#include "dspk/Fir.h"
#include "lib/support/Arrays.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <utility>

namespace dspk::pipeline::detail {
namespace {

using dspk::detail::reject;
using signal::Extension;
using signal::Polyphase;

/// The largest factor in a ratio that gives a rate exactly: more would serve
/// odder rates, with filters of 20 times as many taps.
constexpr int64_t kMaxExactFactor = 10000;
/// Otherwise the rate may be so far off. A probe's calibrated clock is.
constexpr double kRateTolerance = 1e-4;

Extension extensionFor(Ends ends) {
  return ends == Ends::Zero ? Extension::Zero : Extension::Edge;
}

/// Computes an output for every whole window of `x`.
using WindowFunction = std::function<void(const View &x, const View &y)>;

using Preparation = std::function<WindowFunction(const Context &context)>;

/// Extends the signal at its ends, and carries the overlap between blocks.
class SlidingOperator : public Operator {
public:
  SlidingOperator(Stream &stream, int64_t before, int64_t after,
                  Extension extension, int64_t columns, WindowFunction function)
      : stream(stream), before(before), after(after), extension(extension),
        columns(columns), function(std::move(function)) {}

  void push(const Block &block, const Emit &emit) override {
    if (history.view().rank() != 2)
      history = pad(block.slice(0, 1), before);
    advance(block, emit);
  }

  void finish(const Emit &emit) override {
    if (after > 0)
      advance(
          pad(history.slice(history.samples() - 1, history.samples()), after),
          emit);
  }

private:
  Block pad(const View &edge, int64_t count) {
    Block padding = Block::like(stream, edge, count);
    if (extension == Extension::Zero)
      stream.zero(padding);
    else
      stream.copy(edge.select(0, 0).insertAxis(0, count), padding);
    return padding;
  }

  void advance(const Block &block, const Emit &emit) {
    history = Block::join(stream, std::array{history.view(), block.view()});
    int64_t count = history.samples() - before - after;
    if (count <= 0)
      return;
    Block output(stream, block.view().type(), count, columns);
    function(history, output);
    history = history.slice(count, history.samples());
    emit(output);
  }

  Stream &stream;
  int64_t before;
  int64_t after;
  Extension extension;
  /// Of the output.
  int64_t columns;
  WindowFunction function;
  Block history;
};

Step slidingStep(const io::RecordingInfo &output, int64_t before, int64_t after,
                 Extension extension, const Preparation &prepare) {
  return {[=, columns = columnsOf(output)](const Context &context) {
            return std::make_unique<SlidingOperator>(context.stream, before,
                                                     after, extension, columns,
                                                     prepare(context));
          },
          before, after};
}

/// For complex taps, and samples of the type `input`.
Preparation complexFir(const Fir &stage, ElementType input) {
  int64_t length = std::ssize(stage.taps);
  if (std::ssize(stage.imaginary) != length)
    reject("it has {} imaginary parts for {} taps", stage.imaginary.size(),
           length);
  std::vector<double> parts;
  for (int64_t tap = 0; tap < length; ++tap)
    parts.insert(parts.end(), {stage.taps[tap], stage.imaginary[tap]});
  ElementType output = dspk::detail::complexType(input);
  return [=](const Context &context) {
    return [=, taps = upload(context, parts, {length, 2}),
            &stream = context.stream](const View &x, const View &y) {
      signal::fir(stream, asSamples(x, input),
                  asSamples(*taps, output).select(1, 0), asSamples(y, output),
                  {.mode = signal::Mode::Valid});
    };
  };
}

class ResampleOperator : public Operator {
public:
  ResampleOperator(const Context &context, const Polyphase &filter, Ends ends)
      : stream(context.stream), resampler(stream, filter, context.type),
        extension(extensionFor(ends)), firstInput(context.firstInput),
        nextOutput(context.firstOutput) {}

  void push(const Block &block, const Emit &emit) override {
    history = Block::join(stream, std::array{history.view(), block.view()});
    // Output m has the input (m down + delay) / up as its newest.
    const Polyphase &filter = resampler.filter();
    int64_t end = firstInput + history.samples();
    advance(
        dspk::detail::ceilDiv(
            std::max<int64_t>(end * filter.up - filter.delay, 0), filter.down),
        emit);
  }

  void finish(const Emit &emit) override {
    advance(resampler.filter().outputLength(firstInput + history.samples()),
            emit);
  }

private:
  void advance(int64_t end, const Emit &emit) {
    if (end <= nextOutput)
      return;
    Block output = Block::like(stream, history, end - nextOutput);
    resampler.apply(history, output,
                    {.extension = extension,
                     .firstInput = firstInput,
                     .firstOutput = nextOutput});
    nextOutput = end;
    int64_t needed = resampler.filter().inputsFor({end, end + 1}).begin;
    int64_t spent =
        std::clamp<int64_t>(needed - firstInput, 0, history.samples());
    history = history.slice(spent, history.samples());
    firstInput += spent;
    emit(output);
  }

  Stream &stream;
  signal::Resampler resampler;
  Extension extension;
  Block history;
  int64_t firstInput;
  int64_t nextOutput;
};

/// An output takes every `up`th tap. The sums of those sets differ from 1 by up
/// to 1e-3, which would turn an offset into a ripple. This makes the least
/// change that mends them.
void levelPhases(Polyphase &filter) {
  std::vector<double> &taps = filter.taps;
  for (int64_t phase = 0; phase < filter.up; ++phase) {
    double missing = 1, count = 0;
    for (size_t tap = phase; tap < taps.size(); tap += filter.up, ++count)
      missing -= taps[tap];
    for (size_t tap = phase; tap < taps.size(); tap += filter.up)
      taps[tap] += missing / count;
  }
}

/// Up and down, among the convergents of the ratio's continued fraction.
std::pair<int64_t, int64_t> simplestFraction(double ratio) {
  // A fraction this close is the ratio, but for its rounding.
  constexpr double kRounding = 1e-12;
  std::optional<std::pair<int64_t, int64_t>> close;
  double up = 1, down = 0, lastUp = 0, lastDown = 1;
  for (double rest = ratio;;) {
    double term = std::floor(rest);
    lastUp = std::exchange(up, term * up + lastUp);
    lastDown = std::exchange(down, term * down + lastDown);
    if (!(std::max(up, down) <= (close ? kMaxExactFactor : kMaxWindow)))
      break;
    double error = std::abs(up / down / ratio - 1);
    if (error < kRounding || (!close && error < kRateTolerance))
      close.emplace(up, down);
    if (error < kRounding)
      break;
    rest = 1 / (rest - term);
  }
  if (!close)
    reject("it cannot change the rate by a factor of {}", ratio);
  return *close;
}

} // namespace

Step stepFor(const Fir &stage, io::RecordingInfo &info) {
  int64_t length = std::ssize(stage.taps);
  if (length == 0)
    reject("it needs at least one tap");
  requireFinite("taps", stage.taps);
  requireFinite("imaginary", stage.imaginary);
  int64_t after = stage.causal ? 0 : (length - 1) / 2;
  Extension extension = extensionFor(stage.endsOrDefault());
  if (!stage.imaginary.empty()) {
    ElementType input =
        std::exchange(info.type, dspk::detail::complexType(info.type));
    return slidingStep(info, length - 1 - after, after, extension,
                       complexFir(stage, input));
  }
  auto prepare = [taps = stage.taps](const Context &context) {
    return [taps = upload(context, taps, {std::ssize(taps)}),
            &stream = context.stream](const View &x, const View &y) {
      signal::fir(stream, x, *taps, y, {.mode = signal::Mode::Valid});
    };
  };
  return slidingStep(info, length - 1 - after, after, extension, prepare);
}

Step stepFor(const Align &stage, io::RecordingInfo &info) {
  std::vector<double> delays = std::exchange(info.delays, {});
  if (!stage.delays.empty())
    delays = stage.delays;
  if (delays.empty())
    reject("its input does not give sampling delays; give 'delays'");
  if (std::ssize(delays) != info.channels)
    reject("it has {} delays for {} channels", delays.size(), info.channels);

  delays = repeatEach(delays, partsOf(info.type));

  // A channel that was sampled late is ahead of its rows, by that much.
  signal::FractionalDelay sample(Device::cpu().defaultStream(), delays,
                                 partType(info.type));
  int64_t before = std::max<int64_t>(sample.before(), 0);
  int64_t after = std::max<int64_t>(sample.after(), 0);
  auto prepare = [delays, before](const Context &context) {
    return [before, filter = std::make_shared<signal::FractionalDelay>(
                        context.stream, delays, context.type)](const View &x,
                                                               const View &y) {
      filter->apply(x, y, /*axis=*/0, before);
    };
  };
  return slidingStep(info, before, after, Extension::Edge, prepare);
}

Step stepFor(const Moving &stage, io::RecordingInfo &info) {
  if (stage.window < 1 || stage.window > kMaxWindow)
    reject("its window is {} samples, but must be from 1 to {}", stage.window,
           kMaxWindow);
  using enum signal::Statistic;
  if (stage.statistic == Sum || stage.statistic == Var ||
      stage.statistic == Std)
    reject("its statistic must be the mean, rms, min, max or median");
  ElementType input = info.type;
  bool ofMagnitudes = isComplex(input) && stage.statistic != Mean;
  if (ofMagnitudes && stage.statistic != Rms)
    reject("complex samples have no order, and so only a moving mean and rms; "
           "take their magnitude first, with the stage 'to_real' (--to-real)");
  if (ofMagnitudes)
    info.type = partType(input);
  auto prepare = [=](const Context &context) {
    return [=, &stream = context.stream](const View &x, const View &y) {
      Block magnitudes;
      if (ofMagnitudes) {
        magnitudes = Block::like(stream, y, x.shape()[0]);
        findMagnitudes(stream, asSamples(x, input), magnitudes,
                       /*squared=*/false);
      }
      signal::moving(stream, stage.statistic,
                     ofMagnitudes ? magnitudes.view() : x, stage.window, y);
    };
  };
  return slidingStep(info, stage.window / 2, (stage.window - 1) / 2,
                     Extension::Edge, prepare);
}

Step stepFor(const Resample &stage, io::RecordingInfo &info) {
  std::pair ratio(stage.up, stage.down);
  if (stage.rate) {
    if (stage.up != 1 || stage.down != 1)
      reject("give 'rate', or 'up' and 'down', but not both");
    if (!(*stage.rate > 0))
      reject("its rate must be positive, not {}", *stage.rate);
    ratio = simplestFraction(*stage.rate / rateOf(info));
  }
  Polyphase filter = Polyphase::design(ratio.first, ratio.second);
  if (stage.ends == Ends::Nearest)
    levelPhases(filter);
  info.samples = filter.outputLength(info.samples);
  if (info.rate)
    info.rate = *info.rate * filter.up / filter.down;
  for (double &delay : info.delays)
    delay = delay * filter.up / filter.down;
  return {.start =
              [filter, ends = stage.ends](const Context &context) {
                return std::make_unique<ResampleOperator>(context, filter,
                                                          ends);
              },
          .resampling = filter};
}

} // namespace dspk::pipeline::detail
