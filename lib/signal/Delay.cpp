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

} // namespace

FractionalDelay::FractionalDelay(Stream stream, std::span<const double> delays,
                                 ElementType type, int64_t reach)
    : stream(std::move(stream)) {
  if (type != ElementType::F32 && type != ElementType::F64)
    reject("{}: the output is {}, but must be f32 or f64", kCall,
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

  int64_t count = earlier + 1 + later, channels = std::ssize(delays);
  std::vector<double> rows(channels * count), columns(rows.size());
  for (int64_t c = 0; c < channels; ++c) {
    std::span taps = std::span(rows).subspan(c * count, count);
    for (int64_t k = 0; k < count; ++k)
      taps[k] = interpolate(static_cast<double>(k - earlier) + delays[c],
                            static_cast<double>(reach));
    // So that a constant passes unchanged.
    double gain = std::accumulate(taps.begin(), taps.end(), 0.0);
    for (int64_t k = 0; k < count; ++k)
      columns[k * channels + c] = taps[k] /= gain;
  }
  timeMajor =
      detail::uploadReals(this->stream, columns, type, {count, channels});
  channelMajor =
      detail::uploadReals(this->stream, rows, type, {channels, count});
}

void FractionalDelay::apply(const View &x, const View &y, size_t axis,
                            int64_t first) {
  Channels input(kCall, "x", x, axis);
  View taps = timeMajor;
  View output = input.matrixOf(
      "y", y, {taps.type(), Channels(kCall, "y", y, axis).samples()});
  detail::checkTypes(kCall, x, taps.type());
  if (input.count() != taps.shape()[1])
    reject("{}: there are {} delays, but 'x' has {} channels", kCall,
           taps.shape()[1], input.count());
  if (first < 0 || first > input.samples())
    reject("{}: 'first' is {}, but 'x' has {} samples", kCall, first,
           input.samples());

  detail::RealSamples samples(stream, input.matrix(), taps.type());
  if (samples.view().strides()[0] == 1)
    taps = channelMajor.view().transpose();
  kernels::correlateChannels(stream, samples.view(), taps, output,
                             first - earlier);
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
