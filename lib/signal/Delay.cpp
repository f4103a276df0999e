#include "dspk/Delay.h"

#include "delay.dspk.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Convolution.h"
#include "lib/signal/Costs.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"

#include <cmath>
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

/// The terms of the window's series that F64 can show.
constexpr int kWindowTerms = 26;

/// Up to so many long channels are filtered one by one, as each then fills the
/// vectors. More would take more launches, and pass over the signal more often.
constexpr int64_t kMostChannelsApart = 8;

/// The windowed sinc, whose first tap lies `place` samples from its middle.
void designTaps(std::span<double> taps, double place, int64_t reach) {
  auto placeOf = [&](size_t k) { return static_cast<double>(k) + place; };
  double fraction = place - std::round(place),
         width = static_cast<double>(reach);
  // The window is the Bessel function I0, whose series has only positive terms.
  std::vector<double> quarters(taps.size());
  for (size_t k = 0; k < taps.size(); ++k)
    quarters[k] =
        kBeta * kBeta * (1 - placeOf(k) * placeOf(k) / (width * width)) / 4;
  std::ranges::fill(taps, 1);
  for (int term = kWindowTerms; term > 0; --term) {
    double scale = 1.0 / (term * term);
    for (size_t k = 0; k < taps.size(); ++k)
      taps[k] = 1 + taps[k] * quarters[k] * scale;
  }
  // The sine only changes its sign from tap to tap, and the gain takes its
  // size.
  for (size_t k = 0; k < taps.size(); ++k) {
    double at = placeOf(k), sign = k % 2 == 0 ? 1 : -1;
    taps[k] *= std::abs(at) >= width ? 0
               : std::abs(at) < 0.25 ? sign
                                     : sign * fraction / at;
  }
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
  const View &rows = channelMajor;
  double products = static_cast<double>(output.shape()[0] * rows.shape()[1]);
  if (count <= kMostChannelsApart &&
      products > detail::costOfLaunch(stream.device())) {
    for (int64_t c = 0; c < count; ++c) {
      View taps = rows.select(0, c * rows.shape()[0] / count).reverse(0),
           to = output.slice(1, c, c + 1);
      detail::Convolution one =
          detail::Convolution{samples.view().slice(1, c, c + 1),
                              taps.insertAxis(1),
                              to,
                              {earlier, 0}}
              .restrictTo({first, 0}, to);
      detail::filterChannels(stream, one.x, taps, to, one.before[0],
                             FirMethod::Direct);
    }
    return;
  }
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
