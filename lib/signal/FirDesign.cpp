// Windows, and FIR filters by the window method.

#include "dspk/FilterDesign.h"

#include "lib/signal/Frequencies.h"
#include "runtime/support/Diagnostics.h"

#include <numbers>

namespace dspk::signal {
namespace {

using dspk::detail::reject;
using std::numbers::pi;

/// From here on the Kaiser window's Bessel function overflows.
constexpr double kMaxBeta = 700;

/// The modified Bessel function I0, which not every standard library has.
double besselI0(double x) {
  double sum = 0, term = 1;
  for (int k = 1; sum + term != sum; ++k) {
    sum += term;
    term *= x * x / (4.0 * k * k);
  }
  return sum;
}

double sumCosines(double offset, std::initializer_list<double> weights) {
  double sum = 0, harmonic = 0;
  for (double weight : weights)
    sum += weight * std::cos(pi * harmonic++ * offset);
  return sum;
}

/// The window at `offset`, from 0 at its centre to 1 at `reach` samples away.
/// A Kaiser window is left unscaled.
double windowAt(const Window &window, double offset, double reach) {
  double parameter = window.parameter;
  switch (window.type) {
  case WindowType::Boxcar:
    return 1;
  case WindowType::Bartlett:
    return 1 - offset;
  case WindowType::Hann:
    return sumCosines(offset, {0.5, 0.5});
  case WindowType::Hamming:
    return sumCosines(offset, {0.54, 0.46});
  case WindowType::Blackman:
    return sumCosines(offset, {0.42, 0.5, 0.08});
  case WindowType::BlackmanHarris:
    return sumCosines(offset, {0.35875, 0.48829, 0.14128, 0.01168});
  case WindowType::Nuttall:
    return sumCosines(offset, {0.3635819, 0.4891775, 0.1365995, 0.0106411});
  case WindowType::FlatTop:
    return sumCosines(offset, {0.21557895, 0.41663158, 0.277263158, 0.083578947,
                               0.006947368});
  case WindowType::Kaiser:
    return besselI0(parameter * std::sqrt(1 - offset * offset));
  case WindowType::Tukey: {
    double taper = std::min(parameter, 1.0);
    return offset <= 1 - taper
               ? 1
               : sumCosines((offset - 1 + taper) / taper, {0.5, 0.5});
  }
  case WindowType::Gaussian:
    return std::exp(-std::pow(offset * reach / parameter, 2) / 2);
  }
  reject("{} is not a type of window", static_cast<int>(window.type));
}

void checkWindow(const Window &window) {
  if (!std::isfinite(window.parameter))
    reject("the window's parameter is {}, but must be finite",
           window.parameter);
  if (window.type == WindowType::Kaiser &&
      std::abs(window.parameter) > kMaxBeta)
    reject("the Kaiser window's beta is {}, but must be at most {}",
           window.parameter, kMaxBeta);
  if (window.type == WindowType::Gaussian && window.parameter <= 0)
    reject("the Gaussian window's deviation is {}, but must be positive",
           window.parameter);
}

/// The ideal low-pass filter, `time` samples from its centre.
double idealLowPass(double edge, double time) {
  return time == 0 ? edge : std::sin(pi * edge * time) / (pi * time);
}

} // namespace

std::vector<double> getWindow(const Window &window, int64_t length,
                              Symmetry symmetry) {
  checkWindow(window);
  if (length < 0)
    reject("a window cannot have {} samples", length);
  std::vector<double> values(length, 1);
  if (length <= 1)
    return values;
  int64_t span = symmetry == Symmetry::Periodic ? length : length - 1;
  double reach = static_cast<double>(span) / 2;
  double peak =
      window.type == WindowType::Kaiser ? besselI0(window.parameter) : 1;
  for (int64_t i = 0; i < length; ++i)
    values[i] =
        2 * i > span
            ? values[span - i]
            : windowAt(window, 1 - static_cast<double>(i) / reach, reach) /
                  peak;
  return values;
}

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
  std::vector<double> filter =
      getWindow(options.window, taps, Symmetry::Symmetric);
  double gain = 0;
  for (int64_t i = 0; i < taps; ++i) {
    double time = static_cast<double>(2 * i - (taps - 1)) / 2;
    double ideal = 0;
    for (size_t band = 0; band < ends.size(); band += 2)
      ideal +=
          idealLowPass(ends[band + 1], time) - idealLowPass(ends[band], time);
    filter[i] *= ideal;
    gain += filter[i] * std::cos(pi * reference * time);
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
