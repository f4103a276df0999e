// The classic IIR filters. Each starts as an analog low-pass with its edge at
// 1, is moved to its band, and passes through the bilinear transform unless it
// is to stay analog.

#include "dspk/FilterDesign.h"

#include "lib/signal/Frequencies.h"
#include "runtime/support/Diagnostics.h"

#include <Eigen/LU>

#include <algorithm>
#include <numbers>
#include <utility>

namespace dspk::signal {
namespace {

using dspk::detail::reject;
using std::numbers::pi;
using Root = std::complex<double>;
using Roots = IirDesign::Roots;
using Factors = IirDesign::Factors;

/// Far beyond any use. It bounds the time that a mistaken order takes.
constexpr int kMaxOrder = 1000;
/// Soon after this order a Bessel polynomial leaves the range of float64.
constexpr int kMaxBesselOrder = 128;
/// Newton's steps to the Bessel roots: two more than any order needs.
constexpr int kRootSteps = 9;
/// An imaginary part below this share of a root is rounding.
constexpr double kRealTolerance = 2e-14;

/// The product of `at` - root over the roots, which come in conjugate pairs.
double evaluate(const Roots &roots, double at) {
  Root product = 1;
  for (Root root : roots)
    product *= at - root;
  return product.real();
}

/// `gain` times the product of x - root, from the highest power down.
std::vector<double> expand(const Roots &roots, double gain = 1) {
  Roots product(roots.size() + 1);
  product[0] = 1;
  for (size_t i = 0; i < roots.size(); ++i)
    for (size_t power = i + 1; power > 0; --power)
      product[power] -= roots[i] * product[power - 1];
  std::vector<double> coefficients;
  for (Root coefficient : product)
    coefficients.push_back(gain * coefficient.real());
  return coefficients;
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

/// The roots of the reverse Bessel polynomial. Evaluating it would lose all
/// digits by order 30. But by its differential equation, the sum of 1 / (x - y)
/// over the other roots y is 1 + order / x at each root x, and that system is
/// well conditioned.
Roots besselRoots(int order) {
  // The roots lie near an ellipse of this shape, so few steps are needed.
  constexpr double kFlattening = 0.7;
  Roots guesses = onEllipse(order, kFlattening * order, order);
  Eigen::VectorXcd x = Eigen::VectorXcd::Map(guesses.data(), order);
  for (int step = 0; order > 0 && step < kRootSteps; ++step) {
    Eigen::ArrayXXcd pulls =
        (x.replicate(1, order).rowwise() - x.transpose()).array().inverse();
    pulls.matrix().diagonal().setZero();
    Eigen::ArrayXcd inverse = x.array().inverse();
    Eigen::VectorXcd excess = pulls.rowwise().sum() - 1 - order * inverse;
    Eigen::MatrixXcd slopes = pulls.square();
    slopes.diagonal() =
        order * inverse.square() - pulls.square().rowwise().sum();
    x -= slopes.partialPivLu().solve(excess);
  }
  // Restore the symmetry that rounding broke.
  Eigen::VectorXcd roots = (x + x.reverse().conjugate()) / 2;
  return {roots.begin(), roots.end()};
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
    for (size_t i = 0, count = roots->size(); i < count; ++i) {
      Root half = (*roots)[i] / 2.0;
      Root spread = std::sqrt(half * half - centre * centre);
      (*roots)[i] = half + spread;
      roots->push_back(half - spread);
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

/// Removes the root of least `cost` and its partner, as far as they exist: its
/// conjugate, or else the next best real root unless it is to be `alone`.
Roots takePair(Roots &roots, auto cost, bool alone = false) {
  Roots pair;
  auto take = [&](auto order) {
    auto best = std::ranges::min_element(roots, {}, order);
    pair.push_back(*best);
    roots.erase(best);
  };
  if (roots.empty())
    return pair;
  take(cost);
  if (!isReal(pair[0]))
    pair.push_back(std::conj(pair[0]));
  else if (!alone && std::ranges::any_of(roots, isReal))
    take([&](Root root) { return std::pair(!isReal(root), cost(root)); });
  return pair;
}

/// The quadratic with these roots, which lacks its highest powers if they are
/// fewer than two.
std::array<double, 3> toQuadratic(const Roots &roots) {
  std::array<double, 3> quadratic = {};
  std::ranges::copy_backward(expand(roots), quadratic.end());
  return quadratic;
}

void checkOrder(std::string_view call, int order, int highest) {
  if (order < 0 || order > highest)
    reject("{}: the order is {}, but must be from 0 to {}", call, order,
           highest);
}

/// An order of 0 here is more likely a setting that was left out.
std::vector<Section> toCascade(std::string_view call, const IirDesign &design) {
  if (design.factors().poles.empty())
    reject("{}: the order is 0, but must be at least 1", call);
  return design.sections();
}

} // namespace

IirDesign::IirDesign(const char *call, Factors lowPass, const Band &band)
    : filter(std::move(lowPass)), analog(band.analog) {
  bool twoEdges =
      band.type == BandType::BandPass || band.type == BandType::BandStop;
  if (band.edges.size() != (twoEdges ? 2 : 1))
    reject("{}: a {}, not {}", call,
           twoEdges ? "band-pass or band-stop filter has two edges"
                    : "low-pass or high-pass filter has one edge",
           band.edges.size());
  std::vector<double> edges = band.edges;
  if (analog) {
    if (band.rate != Band().rate)
      reject("{}: an analog filter has no sampling rate", call);
    detail::checkEdges(call, edges, INFINITY);
  } else {
    edges = detail::overNyquist(call, edges, band.rate);
    for (double &edge : edges)
      edge = std::tan(pi * edge / 2);
  }

  if (band.type == BandType::HighPass || band.type == BandType::BandStop)
    invert(filter);
  stretch(filter, twoEdges ? edges[1] - edges[0] : edges[0]);
  if (twoEdges)
    mirrorAround(filter, std::sqrt(edges[0] * edges[1]));
  if (!analog)
    makeDigital(filter);
  if (!std::isnormal(filter.gain))
    reject("{}: the order is too high for these edges: the gain leaves the "
           "range of float64",
           call);
}

IirDesign IirDesign::butter(int order, const Band &band) {
  checkOrder("butter", order, kMaxOrder);
  return {"butter", {.poles = onEllipse(order, 1, 1)}, band};
}

IirDesign IirDesign::cheby1(int order, double ripple, const Band &band) {
  checkOrder("cheby1", order, kMaxOrder);
  double epsilon = std::sqrt(std::pow(10, ripple / 10) - 1);
  if (!std::isnormal(epsilon))
    reject("cheby1: the ripple is {} dB, but must be positive and finite",
           ripple);
  double spread = std::asinh(1 / epsilon) / std::max(order, 1);
  // An even order starts at the bottom of a ripple.
  double level = order % 2 == 0 ? std::pow(10, -ripple / 20) : 1;
  Roots poles = onEllipse(order, std::sinh(spread), std::cosh(spread));
  return {"cheby1", lowPassOf(poles, level), band};
}

IirDesign IirDesign::bessel(int order, const Band &band, BesselNorm norm) {
  checkOrder("bessel", order, kMaxBesselOrder);
  Factors lowPass = lowPassOf(besselRoots(order));
  if (norm == BesselNorm::Phase)
    stretch(lowPass, std::pow(lowPass.gain, -1.0 / std::max(order, 1)));
  else if (norm == BesselNorm::Magnitude)
    stretch(lowPass, 1 / halfPowerFrequency(lowPass.poles));
  return {"bessel", lowPass, band};
}

std::vector<double> IirDesign::numerator() const {
  return expand(filter.zeros, filter.gain);
}

std::vector<double> IirDesign::denominator() const {
  return expand(filter.poles);
}

// The poles nearest to instability go last, with the zeros nearest to them.
std::vector<Section> IirDesign::sections() const {
  auto [zeros, poles, gain] = filter;
  std::vector<Section> all(std::max<size_t>((poles.size() + 1) / 2, 1));
  if (!analog) {
    poles.resize(2 * all.size());
    zeros.resize(2 * all.size());
  }
  poles = upperHalf(poles);
  zeros = upperHalf(zeros);
  for (auto section = all.rbegin(); section != all.rend(); ++section) {
    Roots below = takePair(poles, [&](Root pole) {
      return analog ? -pole.real() : 1 - std::abs(pole);
    });
    Roots above = takePair(
        zeros, [&](Root zero) { return std::abs(zero - below[0]); },
        below.size() == 1);
    *section = {toQuadratic(above), toQuadratic(below)};
  }
  for (double &coefficient : all.front().b)
    coefficient *= gain;
  return all;
}

std::vector<Section> butter(int order, const Band &band) {
  return toCascade("butter", IirDesign::butter(order, band));
}

std::vector<Section> cheby1(int order, double ripple, const Band &band) {
  return toCascade("cheby1", IirDesign::cheby1(order, ripple, band));
}

std::vector<Section> bessel(int order, const Band &band, BesselNorm norm) {
  return toCascade("bessel", IirDesign::bessel(order, band, norm));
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
