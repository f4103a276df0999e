#include "dspk/Delay.h"

#include "delay.dspk.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
#include <numbers>
#include <numeric>

namespace dspk::signal {
namespace {

using detail::Channels;
using dspk::detail::realType;
using dspk::detail::reject;

constexpr std::string_view kCall = "fractionalDelay";

/// Of the Kaiser window. More would be more accurate, over a narrower band.
constexpr double kBeta = 10;

/// Bounds the delays and the reach, and so the table of taps.
constexpr int64_t kFarthest = 1 << 14;

/// The windowed sinc, at `place` samples from its middle.
double interpolate(double place, double reach) {
  if (place == std::round(place) || std::abs(place) >= reach)
    return place == 0 ? 1 : 0;
  // The window is the Bessel function I0, whose series has only positive terms.
  double quarter = kBeta * kBeta * (1 - place * place / (reach * reach)) / 4;
  double window = 0, term = 1;
  for (int k = 1; window + term > window; ++k) {
    window += term;
    term *= quarter / (k * k);
  }
  double angle = std::numbers::pi * place;
  return window * std::sin(angle) / angle;
}

/// The first tap lies at `place`.
void designTaps(std::span<double> taps, double place, int64_t reach) {
  for (size_t k = 0; k < taps.size(); ++k)
    taps[k] =
        interpolate(static_cast<double>(k) + place, static_cast<double>(reach));
  // So that a constant passes unchanged.
  double gain = std::accumulate(taps.begin(), taps.end(), 0.0);
  for (double &tap : taps)
    tap /= gain;
}

} // namespace

FractionalDelay::FractionalDelay(Stream stream, std::span<const double> delays,
                                 ElementType type, int64_t reach)
    : stream(std::move(stream)), type(type) {
  if (isInteger(type))
    reject("{}: the output is {}, but must be f32, f64, c64 or c128", kCall,
           toString(type));
  if (reach < 1 || reach > kFarthest)
    reject("{}: 'reach' is {}, but must be from 1 to {}", kCall, reach,
           kFarthest);
  for (double delay : delays)
    if (!(std::abs(delay) <= kFarthest))
      reject("{}: a delay is {}, but must be within {} samples of 0", kCall,
             delay, kFarthest);
  if (!delays.empty()) {
    auto [least, most] = std::ranges::minmax(delays);
    earlier = reach - 1 + static_cast<int64_t>(std::ceil(most));
    later = reach - 1 - static_cast<int64_t>(std::floor(least));
  }

  // The parts of a complex channel are two real ones.
  int64_t parts = isComplex(type) ? 2 : 1;
  int64_t count = earlier + 1 + later, channels = parts * std::ssize(delays);
  std::vector<double> rows(channels * count), columns(rows.size());
  for (int64_t c = 0; c < channels; ++c) {
    std::span taps = std::span(rows).subspan(c * count, count);
    double delay = delays[c / parts];
    if (c > 0 && delay == delays[(c - 1) / parts])
      std::copy_n(taps.data() - count, count, taps.data());
    else
      designTaps(taps, delay - static_cast<double>(earlier), reach);
    for (int64_t k = 0; k < count; ++k)
      columns[k * channels + c] = taps[k];
  }
  timeMajor = detail::uploadReals(this->stream, columns, realType(type),
                                  {count, channels});
  channelMajor = detail::uploadReals(this->stream, rows, realType(type),
                                     {channels, count});
}

void FractionalDelay::apply(const View &x, const View &y, size_t axis,
                            int64_t first) {
  Channels input(kCall, "x", x, axis);
  View output =
      input.matrixOf("y", y, {type, Channels(kCall, "y", y, axis).samples()});
  detail::checkTypes(kCall, x, type, detail::Numbers::RealOrComplex);
  int64_t count = timeMajor.view().shape()[1] / (isComplex(type) ? 2 : 1);
  if (input.count() != count)
    reject("{}: there are {} delays, but 'x' has {} channels", kCall, count,
           input.count());
  if (first < 0 || first > input.samples())
    reject("{}: 'first' is {}, but 'x' has {} samples", kCall, first,
           input.samples());

  detail::RealSamples samples(stream, input.matrix(), type);
  detail::onRealChannels(
      stream, samples.view(), output, [&](const View &from, const View &to) {
        View taps = from.strides()[0] == 1 ? channelMajor.view().transpose()
                                           : timeMajor.view();
        kernels::correlateChannels(stream, from, taps, to, first - earlier);
      });
}

void fractionalDelay(Stream &stream, const View &x,
                     std::span<const double> delays, const View &y,
                     const DelayOptions &options) {
  Channels input(kCall, "x", x, options.axis);
  input.matrixOf("y", y, {y.type(), input.samples()});
  FractionalDelay(stream, delays, y.type(), options.reach)
      .apply(x, y, options.axis);
}

Array fractionalDelay(Stream &stream, const View &x,
                      std::span<const double> delays,
                      const DelayOptions &options) {
  Channels input(kCall, "x", x, options.axis);
  Array y = input.allocate(stream, {detail::resultType(x), input.samples()});
  fractionalDelay(stream, x, delays, y, options);
  return y;
}

} // namespace dspk::signal
