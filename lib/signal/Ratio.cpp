// Where poles crowd together, a state may grow by many powers of ten before it
// decays. Squaring the transition matrix would lose all precision on that hump,
// so it is crossed step by step. One state suffices: without input, the last
// unit vector becomes each of the others in turn. So N successive states from
// there are the columns of a power of the matrix, the last first.

#include "lib/signal/Ratio.h"

#include "lib/signal/Recursion.h"
#include "runtime/support/Diagnostics.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace dspk::signal::detail {
namespace {

using dspk::detail::reject;
using Complex = std::complex<double>;
using Wide = std::complex<long double>;

/// A state that has grown so much is of no use to follow further.
constexpr long double kRunaway = 1e30L;

long double magnitude(long double value) { return std::abs(value); }
long double magnitude(Wide z) {
  return std::abs(z.real()) + std::abs(z.imag());
}

template <typename Number>
long double largest(const std::vector<Number> &values) {
  long double most = 0;
  for (Number value : values)
    most = magnitude(value) <= most ? most : magnitude(value);
  return most;
}

/// The states that follow the last unit vector without input.
template <typename Number>
class FreeResponse {
public:
  explicit FreeResponse(const Ratio &ratio) : values(ratio.order()) {
    values.back() = 1;
    for (Complex a : std::span(ratio.a).subspan(1))
      if constexpr (std::is_same_v<Number, Wide>)
        feedback.emplace_back(-a);
      else
        feedback.push_back(-a.real());
  }

  const std::vector<Number> &state() const { return values; }
  void step() {
    Number y = values.front();
    for (size_t n = 0; n + 1 < values.size(); ++n)
      values[n] = values[n + 1] + feedback[n] * y;
    values.back() = feedback.back() * y;
  }

private:
  std::vector<Number> feedback, values;
};

template <typename Number>
std::optional<int64_t> memoryOf(const Ratio &ratio, int64_t limit) {
  FreeResponse<Number> response(ratio);
  long double hump = 1;
  for (int64_t t = 0, quietFrom = 0; quietFrom <= limit && hump < kRunaway;
       response.step()) {
    long double size = largest(response.state());
    hump = size <= hump ? hump : size;
    ++t;
    // What is left could still climb the hump.
    if (size * hump > kForgotten)
      quietFrom = t;
    else if (t - quietFrom == ratio.order())
      return (quietFrom + 15) / 16 * 16;
  }
  return std::nullopt;
}

template <typename Number>
std::vector<Number> product(const std::vector<Number> &left,
                            const std::vector<Number> &right, size_t n) {
  std::vector<Number> result(n * n);
  for (size_t i = 0; i < n; ++i)
    for (size_t j = 0; j < n; ++j) {
      Number sum = 0;
      for (size_t k = 0; k < n; ++k)
        sum += left[i * n + k] * right[k * n + j];
      result[i * n + j] = sum;
    }
  return result;
}

template <typename Number>
Complexes powersOf(const Ratio &ratio, int64_t samples, int64_t radix,
                   int64_t count) {
  size_t n = ratio.order();
  FreeResponse<Number> response(ratio);
  for (int64_t t = 0; t < samples; ++t) {
    response.step();
    if (t % 16 != 0)
      continue;
    long double size = largest(response.state());
    if (!(size < kRunaway))
      return {};
    if (size < tinyOf(ElementType::F64))
      break;
  }
  std::vector<Number> matrix(n * n);
  for (size_t column = n; column-- > 0; response.step())
    for (size_t row = 0; row < n; ++row)
      matrix[row * n + column] = response.state()[row];

  // The errors of single steps add up at random.
  double limit = 0;
  for (Complex a : ratio.a)
    limit += std::abs(a) * std::sqrt(samples);
  Complexes all;
  for (int64_t i = 0; i < count; ++i, limit *= std::sqrt(radix)) {
    for (int64_t power = 1; i > 0 && power < radix; power *= 2)
      matrix = product(matrix, matrix, n);
    if (!(largest(matrix) <= limit))
      return {};
    for (Number element : matrix)
      all.emplace_back(magnitude(element) < tinyOf(ElementType::F64) ? Number()
                                                                     : element);
  }
  return all;
}

} // namespace

Ratio Ratio::of(std::string_view call, Complexes b, Complexes a) {
  Complex leading = a.front();
  if (leading == 0.0)
    reject("{}: the first coefficient of 'a' is 0", call);
  Ratio ratio{std::move(b), std::move(a)};
  size_t length = std::max(ratio.b.size(), ratio.a.size());
  for (Complexes *polynomial : {&ratio.b, &ratio.a}) {
    if (leading != 1.0)
      for (Complex &coefficient : *polynomial)
        coefficient = leading.imag() == 0 ? coefficient / leading.real()
                                          : coefficient / leading;
    polynomial->resize(length);
  }
  return ratio;
}

bool Ratio::isComplex() const {
  auto isImaginary = [](Complex z) { return z.imag() != 0; };
  return std::ranges::any_of(b, isImaginary) ||
         std::ranges::any_of(a, isImaginary);
}

bool Ratio::isRecursive() const {
  return std::any_of(a.begin() + 1, a.end(),
                     [](Complex z) { return z != 0.0; });
}

Ratio Ratio::padded(int64_t order) const {
  Ratio longer = *this;
  longer.b.resize(order + 1);
  longer.a.resize(order + 1);
  return longer;
}

static Wide sumOf(const Complexes &values) {
  Wide sum;
  for (Complex value : values)
    sum += value;
  return sum;
}

Complex Ratio::levelGain(std::string_view call) const {
  if (sumOf(a) == 0.0L)
    reject("{}: the filter has a pole at z = 1, and so no steady state", call);
  return Complex(sumOf(b) / sumOf(a));
}

Complexes Ratio::steadyState(std::string_view call) const {
  Wide y = levelGain(call), sum;
  Complexes state(order());
  for (int64_t n = order(); n > 0; --n)
    state[n - 1] = Complex(sum += Wide(b[n]) - Wide(a[n]) * y);
  return state;
}

void Ratio::filter(std::span<Complex> samples, Complexes state) const {
  state.resize(order() + 1);
  for (Complex &sample : samples) {
    Complex x = sample;
    sample = state[0] + b[0] * x;
    for (int64_t n = 0; n < order(); ++n)
      state[n] = state[n + 1] + b[n + 1] * x - a[n + 1] * sample;
  }
}

std::optional<int64_t> Ratio::findMemory(int64_t limit) const {
  return isComplex() ? memoryOf<Wide>(*this, limit)
                     : memoryOf<long double>(*this, limit);
}

Complexes Ratio::transitionPowers(int64_t samples, int64_t radix,
                                  int64_t count) const {
  return isComplex() ? powersOf<Wide>(*this, samples, radix, count)
                     : powersOf<long double>(*this, samples, radix, count);
}

} // namespace dspk::signal::detail
