// Averages over a signal's frames: of their power, and of their products with
// those of another signal.

#include "dspk/Spectral.h"

#include "dspk/Reduce.h"
#include "dspk/Select.h"
#include "frames.dspk.h"
#include "lib/fft/Framer.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Precision.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {
namespace {

using namespace fft::detail;
using detail::Channels;

/// The frames whose products one thread sums. More leave fewer sums, and fewer
/// threads.
constexpr int64_t kProductRun = 16;

int64_t countFrames(std::string_view call, const Framing &framing,
                    int64_t samples, Average average) {
  if (average != Average::Mean && average != Average::Median)
    reject("{}: {} is not an average", call, static_cast<int>(average));
  int64_t frames = framing.countFrames(samples);
  if (frames == 0)
    reject("{}: a signal has {} samples, but a frame has {}", call, samples,
           framing.window.size());
  return frames;
}

/// What the sum of the frames' terms, or their median, is of their mean.
double excessOf(Average average, int64_t frames) {
  if (average == Average::Mean)
    return static_cast<double>(frames);
  // The median of so many exponential variables is the harmonic series' tail.
  double bias = 0;
  for (int64_t i = (frames + 1) / 2; i <= (frames - 1) / 2 * 2 + 1; ++i)
    bias += 1 / static_cast<double>(i);
  return bias;
}

/// The sum or the median along the first axis of a contiguous array.
Array combine(Stream &stream, Array terms, Average average) {
  int64_t count = terms.view().shape()[0];
  if (count == 1)
    return terms;
  View matrix =
      terms.view().reshape({count, terms.view().elementCount() / count});
  return average == Average::Mean
             ? primitives::reduce(stream, primitives::Reduction::Sum, matrix)
             : primitives::median(stream, matrix);
}

/// On matrices [T, C] and [bins, C].
void averagePower(Stream &stream, const View &x, const Framing &framing,
                  const View &power, const WelchOptions &options) {
  int64_t frames = countFrames("welch", framing, x.shape()[0], options.average);
  Framer framer(stream, x, framing, power.type(), frames, BinUse::Power);
  double scale =
      framer.window().scaleOfPower("welch", options.rate, options.scaling) /
      excessOf(options.average, frames);
  if (power.empty())
    return;
  View rows = power.transpose();
  bool isMean = options.average == Average::Mean;
  auto sumInto = [&](const View &sums) {
    framer.forEach([&](const Framer::Batch &batch) {
      if (isMean)
        framer.sumPower(
            batch,
            sums.select(0, batch.number)
                .slice(0, batch.channel, batch.channel + batch.channels),
            scale);
      else
        framer.writePower(batch, batch.of(sums.transpose()), scale);
    });
  };
  int64_t count = isMean ? framer.countBatches() : frames;
  if (count == 1)
    return writeRows(stream, rows, hasDenseRows(rows),
                     [&](const View &to) { sumInto(to.insertAxis(0)); });
  Array terms(stream, power.type(), {count, rows.shape()[0], rows.shape()[1]});
  sumInto(terms);
  arrange(stream,
          combine(stream, std::move(terms), options.average)
              .view()
              .reshape(rows.shape()),
          rows);
}

/// The sums or medians [C, 4, bins] of what kernels::sumProducts finds for each
/// frame. `second` has as many frames as `first`.
Array combineProducts(Stream &stream, const Framer &first, const Framer &second,
                      Average average, ElementType type) {
  bool isMean = average == Average::Mean;
  int64_t channels = first.countChannels(), bins = first.countBins();
  Array terms(
      stream, type,
      {isMean ? first.countBatches() : first.countFrames(), channels, 4, bins});
  first.forEach([&](const Framer::Batch &batch) {
    View own =
        terms.view().slice(1, batch.channel, batch.channel + batch.channels);
    Array p = first.findBins(batch), q = second.findBins(batch);
    if (!isMean)
      return kernels::sumProducts(
          stream, p, q, own.slice(0, batch.frame, batch.frame + batch.frames),
          1);
    if (batch.frames <= kProductRun)
      return kernels::sumProducts(stream, p, q,
                                  own.slice(0, batch.number, batch.number + 1),
                                  batch.frames);
    Array sums(stream, type,
               {ceilDiv(batch.frames, kProductRun), batch.channels, 4, bins});
    kernels::sumProducts(stream, p, q, sums, kProductRun);
    View matrix = sums.view().reshape(
        {sums.view().shape()[0], batch.channels * 4 * bins});
    primitives::reduce(
        stream, primitives::Reduction::Sum, matrix,
        own.select(0, batch.number).reshape({matrix.shape()[1]}));
  });
  return combine(stream, std::move(terms), average);
}

/// Fills `result` [bins, C] with the cross spectrum if it is complex, and else
/// with the coherence.
void averageProducts(std::string_view call, Stream &stream, const View &x,
                     const View &y, const Framing &framing, const View &result,
                     const WelchOptions &options) {
  ElementType real = realType(result.type());
  bool isCross = isComplex(result.type());
  auto framerOf = [&](const View &signal, int64_t samples) {
    return Framer(stream, signal, framing, real,
                  countFrames(call, framing, samples, options.average),
                  isCross ? BinUse::Power : BinUse::AsTheyAre);
  };
  auto [fewest, most] = std::minmax({x.shape()[0], y.shape()[0]});
  Framer first = framerOf(x, most), second = framerOf(y, most);
  double scale =
      first.window().scaleOfPower(call, options.rate, options.scaling) /
      excessOf(options.average, first.countFrames());
  if (result.empty())
    return;
  // A coherence lies between 0 and 1 even where the powers do not fit a float.
  ElementType total =
      !isCross && detail::hasFloat64(stream) ? ElementType::F64 : real;
  Array combined =
      combineProducts(stream, first, second, options.average, total);
  int64_t bins = first.countBins();
  View sums = combined.view().reshape({first.countChannels(), 4, bins});
  View rows = result.transpose(),
       none = absent(stream.device(), isCross ? real : complexType(real),
                     {0, bins});
  if (isCross)
    return kernels::crossSpectrum(stream, sums, rows, none,
                                  first.countMirrored(), scale);

  // Only the cross spectrum pads the shorter signal, as in SciPy. Its power is
  // that of its own frames.
  double ownShare = 1;
  if (fewest < most) {
    bool isFirst = x.shape()[0] == fewest;
    Framer shorter = framerOf(isFirst ? x : y, fewest);
    Array own = combineProducts(stream, shorter, shorter, Average::Mean, total);
    arrange(stream, own.view().reshape(sums.shape()).select(1, 2),
            sums.select(1, isFirst ? 2 : 3));
    ownShare = static_cast<double>(shorter.countFrames()) /
               static_cast<double>(first.countFrames());
  }
  kernels::crossSpectrum(stream, sums, none, rows, 0, ownShare);
}

Array compare(std::string_view call, Stream &stream, const View &x,
              const View &y, const Framing &framing,
              const WelchOptions &options, ElementType type) {
  Channels first(call, "x", x, options.axis),
      second(call, "y", y, options.axis);
  checkInput(call, x, Domain::Either, type);
  if (y.type() != x.type() || y.rank() != x.rank() ||
      second.count() != first.count())
    reject("{}: 'y' is {} {}, but must have the type and the channels of 'x', "
           "which is {} {}",
           call, toString(y.type()), toString(y.shape()), toString(x.type()),
           toString(x.shape()));
  Channels::Result form = {type, framing.countBins(x.type())};
  Array result = first.allocate(stream, form);
  averageProducts(call, stream, first.matrix(), second.matrix(), framing,
                  first.matrixOf("result", result, form), options);
  return result;
}

} // namespace

void welch(Stream &stream, const View &x, const Framing &framing,
           const View &power, const WelchOptions &options) {
  Channels input("welch", "x", x, options.axis);
  ElementType type = realType(power.type());
  View output =
      input.matrixOf("power", power, {type, framing.countBins(x.type())});
  checkInput("welch", x, Domain::Either, type);
  checkApart("welch", x, power);
  averagePower(stream, input.matrix(), framing, output, options);
}

Array welch(Stream &stream, const View &x, const Framing &framing,
            const WelchOptions &options) {
  Channels input("welch", "x", x, options.axis);
  Array power =
      input.allocate(stream, {realType(x.type()), framing.countBins(x.type())});
  welch(stream, x, framing, power, options);
  return power;
}

Array periodogram(Stream &stream, const View &x, Framing framing,
                  const WelchOptions &options) {
  framing.hop = Channels("periodogram", "x", x, options.axis).samples();
  if (std::ssize(framing.window) != framing.hop)
    reject("periodogram: the window has {} values, but 'x' has {} samples",
           framing.window.size(), framing.hop);
  return welch(stream, x, framing, options);
}

Array csd(Stream &stream, const View &x, const View &y, const Framing &framing,
          const WelchOptions &options) {
  return compare("csd", stream, x, y, framing, options, complexType(x.type()));
}

Array coherence(Stream &stream, const View &x, const View &y,
                const Framing &framing, size_t axis) {
  return compare("coherence", stream, x, y, framing, {axis},
                 realType(x.type()));
}

} // namespace dspk::signal
