#include "lib/signal/Sections.h"

#include "dspk/Iir.h"
#include "lib/signal/Recursion.h"
#include "lib/signal/Rounding.h"
#include "runtime/support/Diagnostics.h"

#include <algorithm>
#include <cmath>

namespace dspk::signal {

using detail::DeltaSection;
using detail::Order;
using dspk::detail::reject;

/// How far rounding may put a pole outside the unit circle that was meant to be
/// on it. More would let a filter grow noticeably over a long recording.
static constexpr double kRadiusTolerance = 1e-12;

/// settlingLength follows the impulse response until its slowest mode has
/// fallen by e to this power more than the tolerance. More is surer when poles
/// repeat, and slower.
static constexpr double kExtraDecay = 20;
/// It follows no more samples than this, which take some seconds.
static constexpr double kLongestResponse = 1e9;

std::complex<double> DeltaSection::outerPole() const {
  double middle = 1 - a1 / 2;
  std::complex<double> spread =
      std::sqrt(std::complex<double>(a1 * a1 / 4 - a2));
  return middle < 0 ? middle - spread : middle + spread;
}

bool DeltaSection::blocksLevel() const {
  // What designing the section in doubles may have left of an exact zero.
  constexpr double kRounding = 1e-15;
  return std::abs(b2) <= kRounding * std::abs(b0);
}

void detail::checkPole(std::string_view call, size_t index, double radius) {
  if (radius > 1 + kRadiusTolerance)
    reject("{}: the filter is unstable: section {} has a pole at radius {}, "
           "outside the unit circle",
           call, index, radius);
}

static DeltaSection convert(std::string_view call, const Section &section,
                            size_t index) {
  const auto &[b, a] = section;
  if (a[0] == 0)
    reject("{}: section {} has a[0] = 0", call, index);
  DeltaSection delta{b[0] / a[0], (2 * b[0] + b[1]) / a[0],
                     (b[0] + b[1] + b[2]) / a[0], (2 * a[0] + a[1]) / a[0],
                     (a[0] + a[1] + a[2]) / a[0]};
  if (!std::isfinite(delta.b2) || !std::isfinite(delta.a2))
    reject("{}: section {} holds NaN or infinity", call, index);
  detail::checkPole(call, index, std::abs(delta.outerPole()));
  return delta;
}

std::vector<DeltaSection> detail::toDeltaForm(std::string_view call,
                                              std::span<const Section> sections,
                                              Order order) {
  if (sections.empty())
    reject("{}: the filter has no sections", call);
  std::vector<DeltaSection> result;
  for (const Section &section : sections)
    result.push_back(convert(call, section, result.size()));
  if (order == Order::Best)
    interleave(result);
  spreadGain(result);
  return result;
}

bool detail::hasSteadyState(std::span<const DeltaSection> sections) {
  return std::ranges::all_of(
      sections, [](const DeltaSection &section) { return section.a2 > 0; });
}

void detail::requireSteadyState(std::string_view call,
                                std::span<const DeltaSection> sections) {
  if (!hasSteadyState(sections))
    reject("{}: the filter has a pole at z = 1, and so no steady state", call);
}

std::vector<std::array<double, 2>>
detail::steadyState(std::span<const DeltaSection> sections) {
  std::vector<std::array<double, 2>> states;
  double x = 1;
  for (const DeltaSection &section : sections) {
    double y = x * section.b2 / section.a2;
    states.push_back({y - section.b0 * x, section.a1 * y - section.b1 * x});
    x = y;
  }
  return states;
}

template <typename Real>
static Real step(std::span<const DeltaSection> sections, Real x,
                 std::vector<Real> &state) {
  for (size_t i = 0; i < sections.size(); ++i)
    x = sections[i].step(x, &state[2 * i]);
  return x;
}

/// Each squaring magnifies the errors of the last, most for poles near z = -1.
/// In doubles they would outgrow those of the kernels.
using Matrix = std::vector<long double>;

/// A cascade's transition, of side `n`, to a positive power.
static Matrix raise(const Matrix &matrix, size_t n, int64_t exponent) {
  auto multiply = [n](const Matrix &left, const Matrix &right) {
    // No section's pair of states depends on a later pair.
    Matrix product(n * n);
    for (size_t i = 0; i < n; ++i)
      for (size_t j = 0; j <= (i | 1); ++j) {
        long double sum = 0;
        for (size_t k = j / 2 * 2; k <= (i | 1); ++k)
          sum += left[i * n + k] * right[k * n + j];
        product[i * n + j] = sum;
      }
    return product;
  };
  if (exponent == 1)
    return matrix;
  Matrix even = raise(multiply(matrix, matrix), n, exponent / 2);
  return exponent % 2 == 0 ? even : multiply(even, matrix);
}

/// The matrix that takes the state through one zero.
static Matrix transitionOf(std::span<const DeltaSection> sections) {
  size_t n = 2 * sections.size();
  Matrix matrix(n * n);
  for (size_t j = 0; j < n; ++j) {
    std::vector<long double> state(n);
    state[j] = 1;
    signal::step(sections, 0.0L, state);
    for (size_t i = 0; i < n; ++i)
      matrix[i * n + j] = state[i];
  }
  return matrix;
}

std::optional<int64_t>
detail::findMemory(std::span<const DeltaSection> sections, int64_t limit) {
  size_t n = 2 * sections.size();
  Matrix matrix = raise(transitionOf(sections), n, 16);
  long double hump = 1;
  for (int64_t samples = 16; samples <= limit; samples *= 2) {
    long double size = 0;
    for (long double element : matrix)
      size = std::max(size, std::abs(element));
    // What is left could still grow as much as a state has so far.
    hump = std::max(hump, size);
    if (size * hump <= kForgotten)
      return samples;
    matrix = raise(matrix, n, 2);
  }
  return std::nullopt;
}

std::vector<double>
detail::transitionPowers(std::span<const DeltaSection> sections,
                         int64_t samples, int64_t radix, int64_t count) {
  size_t n = 2 * sections.size();
  Matrix matrix = transitionOf(sections);
  std::vector<double> all;
  for (int64_t i = 0; i < count; ++i) {
    matrix = raise(matrix, n, i == 0 ? samples : radix);
    all.insert(all.end(), matrix.begin(), matrix.end());
  }
  return all;
}

std::vector<std::array<double, 2>>
sosfiltZi(std::span<const Section> sections) {
  std::vector<DeltaSection> delta =
      detail::toDeltaForm("sosfiltZi", sections, Order::Given);
  detail::requireSteadyState("sosfiltZi", delta);
  std::vector<std::array<double, 2>> states = detail::steadyState(delta);
  for (size_t i = 0; i < delta.size(); ++i) {
    auto [s1, s2] = states[i];
    states[i] = {s1 / delta[i].scale, (s2 - s1) / delta[i].scale};
  }
  return states;
}

int64_t settlingLength(std::span<const Section> sections, double tolerance) {
  if (!(0 < tolerance && tolerance < 1))
    reject("settlingLength: the tolerance is {}, but must lie between 0 and 1",
           tolerance);
  std::vector<DeltaSection> delta =
      detail::toDeltaForm("settlingLength", sections, Order::Best);
  double radius = 0;
  for (const DeltaSection &section : delta)
    radius = std::max(radius, std::abs(section.outerPole()));
  double horizon = (std::log(tolerance) - kExtraDecay) / std::log(radius);
  if (radius >= 1 || horizon > kLongestResponse)
    reject("settlingLength: a pole at radius {} keeps the filter from settling",
           radius);
  auto length = static_cast<int64_t>(horizon) + 2 * std::ssize(delta) + 1;

  // Sums over strides keep the memory small, and the tail free of cancellation.
  constexpr int64_t kStrides = 1 << 16;
  int64_t stride = length / kStrides + 1;
  std::vector<double> sums(length / stride + 1), state(2 * delta.size());
  double total = 0;
  for (int64_t t = 0; t < length; ++t) {
    double magnitude = std::abs(step<double>(delta, t == 0, state));
    sums[t / stride] += magnitude;
    total += magnitude;
  }
  for (double tail = 0; !sums.empty(); sums.pop_back())
    if ((tail += sums.back()) > tolerance * total)
      break;
  return std::ssize(sums) * stride;
}

} // namespace dspk::signal
