#include "runtime/verify/Results.h"

#include <fmt/core.h>

#include <limits>

namespace dspk::detail {

// The difference between two candidates, relative to the peak, that rounding
// may explain. Tighter would exclude honest reorderings of long sums; looser
// would pass a dropped term.
static constexpr double kFloatTolerance = 5e-4;
static constexpr double kDoubleTolerance = 1e-10;

template <typename T>
static std::span<const T> numbersIn(const Result &result) {
  return {reinterpret_cast<const T *>(result.memory().data()),
          result.memory().size() / sizeof(T)};
}

/// Calls `visitor` with a span of all the numbers in the result's memory.
static auto visitNumbers(const Result &result, auto visitor) {
  return verify::withNumberType(result.array().type(), [&]<typename T>(T) {
    return visitor(numbersIn<T>(result));
  });
}

static bool isPoison(auto value) { return verify::isPoison(value, kPoison); }

static bool isMeaningful(auto value) {
  return std::isfinite(value) && !isPoison(value);
}

template <std::integral T>
static std::optional<Flaw> compareNumbers(std::span<const T>, const Result &) {
  return Flaw{Flaw::Values, "holds other integers"};
}

namespace {
struct Deviation {
  /// Why the numbers cannot be compared, if they cannot.
  std::optional<Flaw> flaw;
  double worst = 0;
  double peak = 0;
};
} // namespace

template <std::floating_point T>
static Deviation measure(std::span<const T> expected,
                         std::span<const T> actual) {
  double peak = 0;
  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    T wanted = expected[i], got = actual[i];
    if (isPoison(wanted) != isPoison(got))
      return {Flaw{Flaw::Coverage, isPoison(got)
                                       ? "is partly unwritten"
                                       : "is written where it should not be"}};
    if (std::isfinite(wanted) != std::isfinite(got))
      return {Flaw{Flaw::Finiteness,
                   fmt::format("holds {} in place of {}", got, wanted)}};
    if (isMeaningful(wanted)) {
      peak = std::max<double>(peak, std::abs(wanted));
      worst = std::max<double>(worst, std::abs(wanted - got));
    }
  }
  return {std::nullopt, worst, peak};
}

template <std::floating_point T>
static std::optional<Flaw> compareNumbers(std::span<const T> expected,
                                          const Result &result) {
  auto [flaw, worst, peak] = measure(expected, numbersIn<T>(result));
  if (flaw)
    return flaw;
  double tolerance =
      std::is_same_v<T, float> ? kFloatTolerance : kDoubleTolerance;
  if (worst <= tolerance * peak + std::numeric_limits<T>::min())
    return std::nullopt;
  return Flaw{
      Flaw::Values,
      fmt::format("is off by {:.3g}, with a peak of {:.3g}", worst, peak),
      worst / tolerance};
}

std::optional<Flaw> compare(const Results &expected, const Results &actual) {
  for (size_t i = 0; i < expected.size(); ++i) {
    std::span<const std::byte> wanted = expected[i].memory();
    if (wanted.empty() || std::memcmp(wanted.data(), actual[i].memory().data(),
                                      wanted.size()) == 0)
      continue;
    if (std::optional<Flaw> flaw = visitNumbers(expected[i], [&](auto numbers) {
          return compareNumbers(numbers, actual[i]);
        })) {
      flaw->operand = i;
      return flaw;
    }
  }
  return std::nullopt;
}

bool isPartlyUnwritten(const Result &result) {
  View array = result.array();
  return !isInteger(array.type()) && visitNumbers(result, [&](auto numbers) {
    auto isWritten = [](auto value) { return !isPoison(value); };
    return std::ranges::count_if(numbers, isWritten) <
           array.elementCount() * verify::numbersPerElement(array.type());
  });
}

bool holdsNonFinite(const Results &results) {
  return std::ranges::any_of(results, [](const Result &result) {
    return visitNumbers(result, [](auto numbers) {
      return std::ranges::any_of(
          numbers, [](auto value) { return !std::isfinite(value); });
    });
  });
}

bool isVaried(const Result &result) {
  if (result.array().elementCount() == 1)
    return peakOf(result) != 0;
  return visitNumbers(result, [](auto numbers) {
    auto first = std::ranges::find_if(
        numbers, [](auto value) { return isMeaningful(value); });
    return std::any_of(first, numbers.end(), [&](auto value) {
      return value != *first && isMeaningful(value);
    });
  });
}

double peakOf(const Result &result) {
  return visitNumbers(result, [](auto numbers) {
    double peak = 0;
    for (auto value : numbers)
      if (isMeaningful(value))
        peak = std::max(peak, std::abs(static_cast<double>(value)));
    return peak;
  });
}

} // namespace dspk::detail

double dspk::verify::errorRelativeToPeak(std::span<const double> found,
                                         std::span<const double> wanted) {
  if (found.size() != wanted.size())
    return INFINITY;
  auto [flaw, worst, peak] = detail::measure(wanted, found);
  return flaw ? INFINITY : worst == 0 ? 0 : worst / peak;
}
