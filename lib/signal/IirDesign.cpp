// The classic IIR filters. Each starts as an analog low-pass with its edge at
// 1, is moved to its band, and passes through the bilinear transform.

#include "dspk/FilterDesign.h"

#include "lib/signal/Frequencies.h"
#include "runtime/support/Diagnostics.h"

#include <algorithm>
#include <complex>
#include <numbers>
#include <tuple>
#include <utility>

namespace dspk::signal {
namespace {

using dspk::detail::reject;
using std::numbers::pi;
using Root = std::complex<double>;
using Roots = std::vector<Root>;

/// Beyond this order a filter's gain may leave the range of float64.
constexpr int kMaxOrder = 64;
/// Beyond this order a Bessel polynomial's roots lose too many digits.
constexpr int kMaxBesselOrder = 20;
/// Rounds of root finding: several times what the highest order needs.
constexpr int kRootRounds = 100;
/// An imaginary part below this share of a root is rounding.
constexpr double kRealTolerance = 2e-14;

struct Factors {
  Roots zeros;
  Roots poles;
  double gain = 1;
};

/// The product of `at` - root over the roots, which come in conjugate pairs.
double evaluate(const Roots &roots, double at) {
  Root product = 1;
  for (Root root : roots)
    product *= at - root;
  return product.real();
}

/// The all-pole filter with a gain of `level` at zero frequency.
Factors lowPassOf(Roots poles, double level = 1) {
  double gain = level * evaluate(poles, 0);
  return {{}, std::move(poles), gain};
}

/// Poles at even angles on the left half of an ellipse.
Roots onEllipse(int order, double width, double height) {
  Roots poles;
  for (int step = 1 - order; step < order; step += 2) {
    double angle = pi * step / (2 * order);
    poles.emplace_back(-width * std::cos(angle), -height * std::sin(angle));
  }
  return poles;
}

/// The roots of the reverse Bessel polynomial, by the Durand-Kerner method.
Roots besselRoots(int order) {
  using Wide = std::complex<long double>;
  auto polynomial = [&](Wide s) {
    Wide previous = 1, current = s + 1.0L;
    for (int n = 2; n <= order; ++n)
      previous =
          std::exchange(current, (2.0L * n - 1) * current + s * s * previous);
    return current;
  };
  // The roots lie near an ellipse of this shape, so few rounds are needed.
  constexpr double kFlattening = 0.7;
  Roots guesses = onEllipse(order, kFlattening * order, order);
  std::vector<Wide> roots(guesses.begin(), guesses.end());
  for (int round = 0; round < kRootRounds; ++round)
    for (Wide &root : roots) {
      Wide step = polynomial(root);
      for (const Wide &other : roots)
        if (&other != &root)
          step /= root - other;
      root -= step;
    }
  // Restore the symmetry that rounding broke.
  std::ranges::sort(roots, {}, [](Wide root) { return root.imag(); });
  Roots result;
  for (int i = 0; i < order; ++i)
    result.emplace_back((roots[i] + std::conj(roots[order - 1 - i])) / 2.0L);
  return result;
}

/// Where the gain of a low-pass that only falls has fallen by 3 dB.
double halfPowerFrequency(const Roots &poles) {
  auto isPassed = [&](double frequency) {
    double power = 1;
    for (Root pole : poles)
      power *= std::norm(pole) / std::norm(Root(0, frequency) - pole);
    return power > 0.5;
  };
  double frequency = 0;
  for (double step = kMaxBesselOrder; frequency + step != frequency; step /= 2)
    if (isPassed(frequency + step))
      frequency += step;
  return frequency;
}

/// Replaces s by 1 / s in an all-pole filter.
void invert(Factors &filter) {
  filter.gain /= evaluate(filter.poles, 0);
  for (Root &pole : filter.poles)
    pole = 1.0 / pole;
  filter.zeros.assign(filter.poles.size(), 0);
}

/// Replaces s by s / factor.
void stretch(Factors &filter, double factor) {
  for (Root &pole : filter.poles)
    pole *= factor;
  filter.gain *= std::pow(factor, filter.poles.size() - filter.zeros.size());
}

/// Replaces s by s + centre^2 / s, which splits each root in two.
void mirrorAround(Factors &filter, double centre) {
  size_t atInfinity = filter.poles.size() - filter.zeros.size();
  for (Roots *roots : {&filter.zeros, &filter.poles})
    for (Root root : std::exchange(*roots, {})) {
      Root spread = std::sqrt(root * root / 4.0 - centre * centre);
      roots->insert(roots->end(), {root / 2.0 + spread, root / 2.0 - spread});
    }
  filter.zeros.insert(filter.zeros.end(), atInfinity, 0);
}

/// Replaces s by (z - 1) / (z + 1).
void makeDigital(Factors &filter) {
  filter.gain *= evaluate(filter.zeros, 1) / evaluate(filter.poles, 1);
  for (Roots *roots : {&filter.zeros, &filter.poles})
    for (Root &root : *roots)
      root = (1.0 + root) / (1.0 - root);
  filter.zeros.resize(filter.poles.size(), -1);
}

bool isReal(Root root) { return root.imag() == 0; }

/// One of each conjugate pair, and then the real roots, each from the left.
Roots upperHalf(const Roots &roots) {
  Roots half;
  for (Root root : roots)
    if (std::abs(root.imag()) <= kRealTolerance * std::abs(root))
      half.emplace_back(root.real());
    else if (root.imag() > 0)
      half.push_back(root);
  std::ranges::sort(
      half, {}, [](Root root) { return std::pair(isReal(root), root.real()); });
  return half;
}

/// Removes the root of least `cost` and its partner: its conjugate, or the next
/// best real root. Returns the first, and the quadratic that has both.
std::pair<Root, std::array<double, 3>> takePair(Roots &roots, auto cost) {
  auto take = [&](auto order) {
    auto best = std::ranges::min_element(roots, {}, order);
    Root root = *best;
    roots.erase(best);
    return root;
  };
  Root first = take(cost);
  Root second = !isReal(first) ? std::conj(first) : take([&](Root root) {
    return std::pair(!isReal(root), cost(root));
  });
  return {first, {1, -(first + second).real(), (first * second).real()}};
}

/// The poles nearest the unit circle go last, with the zeros nearest to them.
std::vector<Section> toSections(Factors filter) {
  size_t count = (filter.poles.size() + 1) / 2;
  filter.poles.resize(2 * count);
  filter.zeros.resize(2 * count);
  Roots poles = upperHalf(filter.poles), zeros = upperHalf(filter.zeros);
  std::vector<Section> sections(count);
  for (size_t i = count; i-- > 0;) {
    Root pole;
    std::tie(pole, sections[i].a) =
        takePair(poles, [](Root root) { return 1 - std::abs(root); });
    sections[i].b = takePair(zeros, [&](Root root) {
                      return std::abs(root - pole);
                    }).second;
  }
  for (double &coefficient : sections.front().b)
    coefficient *= filter.gain;
  return sections;
}

std::vector<Section> design(std::string_view call, Factors filter,
                            const Band &band) {
  bool twoEdges =
      band.type == BandType::BandPass || band.type == BandType::BandStop;
  if (band.edges.size() != (twoEdges ? 2 : 1))
    reject("{}: a {}, not {}", call,
           twoEdges ? "band-pass or band-stop filter has two edges"
                    : "low-pass or high-pass filter has one edge",
           band.edges.size());
  std::vector<double> edges = detail::overNyquist(call, band.edges, band.rate);
  for (double &edge : edges)
    edge = std::tan(pi * edge / 2);

  if (band.type == BandType::HighPass || band.type == BandType::BandStop)
    invert(filter);
  stretch(filter, twoEdges ? edges[1] - edges[0] : edges[0]);
  if (twoEdges)
    mirrorAround(filter, std::sqrt(edges[0] * edges[1]));
  makeDigital(filter);
  if (!std::isnormal(filter.gain))
    reject("{}: the order is too high for these edges: the gain leaves the "
           "range of float64",
           call);
  return toSections(std::move(filter));
}

void checkOrder(std::string_view call, int order, int highest) {
  if (order < 1 || order > highest)
    reject("{}: the order is {}, but must be from 1 to {}", call, order,
           highest);
}

} // namespace

std::vector<Section> butter(int order, const Band &band) {
  checkOrder("butter", order, kMaxOrder);
  return design("butter", lowPassOf(onEllipse(order, 1, 1)), band);
}

std::vector<Section> cheby1(int order, double ripple, const Band &band) {
  checkOrder("cheby1", order, kMaxOrder);
  double epsilon = std::sqrt(std::pow(10, ripple / 10) - 1);
  if (!std::isnormal(epsilon))
    reject("cheby1: the ripple is {} dB, but must be positive and finite",
           ripple);
  double spread = std::asinh(1 / epsilon) / order;
  // An even order starts at the bottom of a ripple.
  double level = order % 2 == 0 ? 1 / std::hypot(1, epsilon) : 1;
  Roots poles = onEllipse(order, std::sinh(spread), std::cosh(spread));
  return design("cheby1", lowPassOf(poles, level), band);
}

std::vector<Section> bessel(int order, const Band &band, BesselNorm norm) {
  checkOrder("bessel", order, kMaxBesselOrder);
  Factors filter = lowPassOf(besselRoots(order));
  if (norm == BesselNorm::Phase)
    stretch(filter, std::pow(filter.gain, -1.0 / order));
  else if (norm == BesselNorm::Magnitude)
    stretch(filter, 1 / halfPowerFrequency(filter.poles));
  return design("bessel", filter, band);
}

Section iirNotch(double frequency, double quality, double rate) {
  double centre = detail::overNyquist("iirNotch", {&frequency, 1}, rate)[0];
  if (!(quality > centre))
    reject("iirNotch: the quality is {}, but must exceed {} for the notch to "
           "be narrower than the spectrum",
           quality, centre);
  double gain = 1 / (1 + std::tan(pi * centre / quality / 2));
  double middle = -2 * gain * std::cos(pi * centre);
  return {{gain, middle, gain}, {1, middle, 2 * gain - 1}};
}

} // namespace dspk::signal
