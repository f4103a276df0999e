// FIR filters by the window method.

#include "dspk/FilterDesign.h"

#include "lib/signal/Frequencies.h"
#include "runtime/support/Diagnostics.h"

#include <numbers>

namespace dspk::signal {
namespace {

using dspk::detail::reject;
using std::numbers::pi;

/// Kaiser's formulas, for a transition of `width` times the Nyquist frequency.
Window kaiserWindowFor(int64_t taps, double width) {
  if (!(width > 0))
    reject("firwin: the width must be positive");
  double decibels = 2.285 * static_cast<double>(taps - 1) * pi * width + 7.95;
  double excess = std::max(decibels - 21, 0.0);
  return {WindowType::Kaiser,
          decibels > 50 ? 0.1102 * (decibels - 8.7)
                        : 0.5842 * std::pow(excess, 0.4) + 0.07886 * excess};
}

/// The ideal low-pass filter, `time` samples from its centre.
double idealLowPass(double edge, double time) {
  return time == 0 ? edge : std::sin(pi * edge * time) / (pi * time);
}

} // namespace

std::vector<double> firwin(int64_t taps, std::span<const double> edges,
                           const FirwinOptions &options) {
  if (taps < 1 || edges.empty())
    reject("firwin: a filter needs a tap and an edge, but has {} and {}", taps,
           edges.size());
  // Each two of these bound a pass band.
  std::vector<double> ends = detail::overNyquist("firwin", edges, options.rate);
  if (options.passZero)
    ends.insert(ends.begin(), 0);
  if (ends.size() % 2 != 0) {
    if (taps % 2 == 0)
      reject("firwin: a filter that passes the Nyquist frequency needs an odd "
             "number of taps, not {}",
             taps);
    ends.push_back(1);
  }

  double reference = ends[0] == 0   ? 0
                     : ends[1] == 1 ? 1
                                    : (ends[0] + ends[1]) / 2;
  Window window = options.width
                      ? kaiserWindowFor(taps, 2 * *options.width / options.rate)
                      : options.window;
  std::vector<double> filter = getWindow(window, taps, Symmetry::Symmetric);
  double gain = 0;
  for (int64_t i = 0; 2 * i < taps; ++i) {
    int64_t mirror = taps - 1 - i;
    double time = static_cast<double>(i - mirror) / 2;
    double ideal = 0;
    for (size_t band = 0; band < ends.size(); band += 2)
      ideal +=
          idealLowPass(ends[band + 1], time) - idealLowPass(ends[band], time);
    filter[mirror] = filter[i] *= ideal;
    gain += (i == mirror ? 1 : 2) * filter[i] * std::cos(pi * reference * time);
  }
  if (!options.scale)
    return filter;
  if (gain == 0)
    reject("firwin: this window leaves nothing of {} taps", taps);
  for (double &tap : filter)
    tap /= gain;
  return filter;
}

} // namespace dspk::signal
