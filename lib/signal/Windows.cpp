// Windows. Most are a formula of the distance from the centre, and three are
// computed whole.

#include "dspk/FilterDesign.h"

#include "dspk/Fft.h"
#include "runtime/support/Diagnostics.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace dspk::signal {
namespace {

using dspk::detail::reject;
using std::numbers::pi;
using Values = std::vector<double>;
using enum WindowType;

/// From here on the Kaiser window's Bessel function overflows.
constexpr double kMaxBeta = 700;
/// From here on the products that weigh a Taylor window's harmonics overflow.
constexpr double kMaxLevelLobes = 400;

/// The modified Bessel function I0, which not every standard library has.
double besselI0(double x) {
  double sum = 0, term = 1;
  for (int k = 1; sum + term != sum; ++k) {
    sum += term;
    term *= x * x / (4.0 * k * k);
  }
  return sum;
}

/// The sum of weights[k] cos(k pi offset).
double sumCosines(double offset, const Values &weights) {
  double first = std::cos(pi * offset);
  double sum = 0, cosine = 1, previous = first;
  for (double weight : weights) {
    sum += weight * cosine;
    previous = std::exchange(cosine, 2 * first * cosine - previous);
  }
  return sum;
}

double furtherOr(const Window &window, size_t index, double usual) {
  return index < window.further.size() ? window.further[index] : usual;
}

/// The symmetric window whose value is `formula` of the distance from its
/// centre, in units of `reach` samples.
Values tabulate(int64_t length, double reach, auto formula) {
  Values values(length);
  for (int64_t i = 0, mirror = length - 1; i <= mirror; ++i, --mirror)
    values[i] = values[mirror] =
        formula(static_cast<double>(mirror - i) / 2 / reach);
  return values;
}

void scale(Values &values, double factor) {
  for (double &value : values)
    value *= factor;
}

Values taylorWeights(const Window &window) {
  double lobes = furtherOr(window, 0, 4);
  if (lobes < 1 || lobes > kMaxLevelLobes || lobes != std::floor(lobes))
    reject("the Taylor window has {} level side lobes, but must have a whole "
           "number from 1 to {}",
           lobes, kMaxLevelLobes);
  double spread = std::acosh(std::pow(10, window.parameter / 20)) / pi;
  auto null = [&](double index) { return std::hypot(spread, index - 0.5); };
  Values weights = {1};
  for (int m = 1; m < lobes; ++m) {
    double weight = m % 2 == 0 ? -1 : 1;
    for (int n = 1; n < lobes; ++n)
      weight *= (1 - std::pow(m * null(lobes) / lobes / null(n), 2)) /
                (n == m ? 1 : 1 - std::pow(1.0 * m / n, 2));
    weights.push_back(weight);
  }
  if (furtherOr(window, 1, 1) != 0)
    scale(weights, 1 / sumCosines(0, weights));
  return weights;
}

/// Its spectrum is a Chebyshev polynomial, whose ripple is the side lobes.
Values chebyshev(int64_t length, double decibels) {
  auto count = static_cast<double>(length);
  double degree = count - 1;
  double ratio = std::pow(10, std::abs(decibels) / 20);
  double stretch = std::cosh(std::acosh(ratio) / degree);
  std::vector<std::complex<double>> bins(length / 2 + 1);
  for (size_t k = 0; k < bins.size(); ++k) {
    double angle = pi * static_cast<double>(k) / count;
    double x = stretch * std::cos(angle);
    // The phase delays the centre by degree / 2 samples.
    bins[k] = std::polar(1.0, angle) * (k % 2 == 0 ? 1.0 : -1.0) *
              (x > 1 ? std::cosh(degree * std::acosh(x))
                     : std::cos(degree * std::acos(x)));
  }
  Values values(length);
  Stream stream(Device::cpu());
  fft::irfft(stream, View::of(bins), View::of(values), {.length = length});
  stream.synchronize();
  std::reverse_copy(values.begin(), values.begin() + length / 2,
                    values.end() - length / 2);
  scale(values, 1 / std::ranges::max(values));
  return values;
}

/// The eigenvector of the largest eigenvalue of Slepian's tridiagonal matrix.
Values slepian(int64_t length, double halfBandwidth) {
  auto count = static_cast<double>(length);
  Values diagonal =
      tabulate(length, 1,
               [cosine = std::cos(2 * pi * halfBandwidth / count)](
                   double distance) { return distance * distance * cosine; });
  auto beside = [&](int64_t i) {
    return static_cast<double>(i) * static_cast<double>(length - i) / 2;
  };
  // Factors shift - matrix, which succeeds only above every eigenvalue.
  Values pivots(length);
  auto factor = [&](double shift) {
    double pivot = 1;
    for (int64_t i = 0; i < length && pivot > 0; ++i)
      pivots[i] = pivot = shift - diagonal[i] - beside(i) * beside(i) / pivot;
    return pivot > 0;
  };
  double shift = count * count;
  for (double step = shift / 2; shift - step != shift; step /= 2)
    if (factor(shift - step))
      shift -= step;
  factor(shift);

  // So near the eigenvalue, inverse iteration needs only a second round.
  Values values(length, 1);
  for (int round = 0; round < 2; ++round) {
    for (int64_t i = 1; i < length; ++i)
      values[i] += beside(i) * values[i - 1] / pivots[i - 1];
    double next = 0;
    for (int64_t i = length; i-- > 0;)
      values[i] = next = (values[i] + beside(i + 1) * next) / pivots[i];
    scale(values, 1 / std::ranges::max(values));
  }
  // Between two samples, the peak is a little higher than either.
  if (length % 2 == 0)
    scale(values, 1 / (1 + halfBandwidth / (count * count)));
  return values;
}

Values kaiser(int64_t length, double beta) {
  if (std::abs(beta) > kMaxBeta)
    reject("the Kaiser window's beta is {}, but must be at most {}", beta,
           kMaxBeta);
  return tabulate(length, static_cast<double>(length - 1) / 2,
                  [&, peak = besselI0(beta)](double x) {
                    return besselI0(beta * std::sqrt(1 - x * x)) / peak;
                  });
}

Values kaiserBesselDerived(int64_t length, double beta) {
  Values sums = kaiser(length / 2 + 1, beta), values(length);
  std::partial_sum(sums.begin(), sums.end(), sums.begin());
  for (int64_t i = 0; i < length / 2; ++i)
    values[i] = values[length - 1 - i] = std::sqrt(sums[i] / sums.back());
  return values;
}

/// A window of two samples or more.
Values symmetricWindow(const Window &window, int64_t length) {
  double parameter = window.parameter;
  // The distance from the centre to the last sample, or half a sample more.
  double toEnd = static_cast<double>(length - 1) / 2, toEdge = toEnd + 0.5;
  auto cosines = [&](double reach, const Values &weights) {
    return tabulate(length, reach,
                    [&](double x) { return sumCosines(x, weights); });
  };
  switch (window.type) {
  case Boxcar:
    return Values(length, 1);
  case Bartlett:
    return tabulate(length, toEnd, [](double x) { return 1 - x; });
  case Triangle:
    return tabulate(length, length % 2 == 0 ? toEdge : toEnd + 1,
                    [](double x) { return 1 - x; });
  case Hann:
    return cosines(toEnd, {0.5, 0.5});
  case Hamming:
    return cosines(toEnd, {0.54, 0.46});
  case Blackman:
    return cosines(toEnd, {0.42, 0.5, 0.08});
  case BlackmanHarris:
    return cosines(toEnd, {0.35875, 0.48829, 0.14128, 0.01168});
  case Nuttall:
    return cosines(toEnd, {0.3635819, 0.4891775, 0.1365995, 0.0106411});
  case FlatTop:
    return cosines(
        toEnd, {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368});
  case GeneralCosine: {
    Values weights = window.further;
    weights.insert(weights.begin(), parameter);
    return cosines(toEnd, weights);
  }
  case Taylor:
    return cosines(toEdge, taylorWeights(window));
  case Cosine:
    return tabulate(length, toEdge,
                    [](double x) { return std::cos(pi * x / 2); });
  case Tukey:
    return tabulate(
        length, toEnd, [taper = std::min(parameter, 1.0)](double x) {
          return x <= 1 - taper ? 1
                                : 0.5 - 0.5 * std::cos(pi * (1 - x) / taper);
        });
  case BartlettHann:
    return tabulate(length, toEnd, [](double x) {
      return 0.62 - 0.24 * x + 0.38 * std::cos(pi * x);
    });
  case Bohman:
    return tabulate(length, toEnd, [](double x) {
      double angle = pi * (1 - x);
      return (std::sin(angle) - angle * std::cos(angle)) / pi;
    });
  case Parzen:
    return tabulate(length, toEdge, [](double x) {
      double rest = 1 - x;
      return x < 0.5 ? 1 - 6 * x * x * rest : 2 * rest * rest * rest;
    });
  case Lanczos:
    return tabulate(length, toEnd, [](double x) {
      return x == 0 ? 1 : std::sin(pi * x) / (pi * x);
    });
  case Gaussian:
    return tabulate(length, parameter, [p = furtherOr(window, 0, 1)](double x) {
      return std::exp(-(p == 1 ? x * x : std::pow(x, 2 * p)) / 2);
    });
  case Exponential: {
    if (window.further.empty())
      return tabulate(length, parameter, [](double x) { return std::exp(-x); });
    Values values(length);
    for (double index = 0; double &value : values)
      value = std::exp(-std::abs(index++ - window.further[0]) / parameter);
    return values;
  }
  case Kaiser:
    return kaiser(length, parameter);
  case KaiserBesselDerived:
    return kaiserBesselDerived(length, parameter);
  case Chebyshev:
    return chebyshev(length, parameter);
  case Dpss:
    return slepian(length, parameter);
  }
  reject("{} is not a type of window", static_cast<int>(window.type));
}

void checkWindow(const Window &window, int64_t length, bool periodic) {
  const auto &[type, parameter, further] = window;
  if (length < 0)
    reject("a window cannot have {} samples", length);
  auto isFinite = [](double value) { return std::isfinite(value); };
  if (!isFinite(parameter) || !std::ranges::all_of(further, isFinite))
    reject("a window's parameters must be finite");
  size_t most = type == GeneralCosine                     ? further.size()
                : type == Taylor                          ? 2
                : type == Gaussian || type == Exponential ? 1
                                                          : 0;
  if (further.size() > most)
    reject("this window takes {} further parameters at most, not {}", most,
           further.size());
  if (parameter <= 0 && (type == Gaussian || type == Exponential ||
                         type == Taylor || type == Dpss))
    reject("this window's parameter is {}, but must be positive", parameter);
  if (type == Exponential && !further.empty() && !periodic)
    reject("a symmetric exponential window cannot be given a centre");
  if (type == Dpss && length > 1 &&
      2 * parameter >= static_cast<double>(length))
    reject("the DPSS window's half bandwidth is {}, but must be less than half "
           "of its {} samples",
           parameter, length);
  if (type == KaiserBesselDerived && (periodic || length % 2 != 0))
    reject("a Kaiser-Bessel derived window must be symmetric and of even "
           "length");
}

} // namespace

Values getWindow(const Window &window, int64_t length, Symmetry symmetry) {
  bool periodic = symmetry == Symmetry::Periodic;
  checkWindow(window, length, periodic);
  if (length <= 1)
    return Values(length, 1);
  Values values = symmetricWindow(window, length + periodic);
  values.resize(length);
  return values;
}

} // namespace dspk::signal
