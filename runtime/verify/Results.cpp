#include "runtime/verify/Results.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <limits>
#include <span>

namespace dspk::detail {

// The difference between two candidates, relative to the peak, that rounding
// may explain. Tighter would exclude honest reorderings of long sums; looser
// would pass a dropped term.
static constexpr double kFloatTolerance = 5e-4;
static constexpr double kDoubleTolerance = 1e-10;

template <typename T>
static std::span<const T> numbersIn(const Result &result) {
  return {reinterpret_cast<const T *>(result.bytes.data()),
          result.bytes.size() / sizeof(T)};
}

/// Calls `visitor` with a span of the result's numbers, of which a complex
/// element has two.
static auto visitNumbers(const Result &result, auto visitor) {
  using enum ElementType;
  switch (result.type) {
  case I8:
    return visitor(numbersIn<int8_t>(result));
  case U8:
    return visitor(numbersIn<uint8_t>(result));
  case I16:
    return visitor(numbersIn<int16_t>(result));
  case U16:
    return visitor(numbersIn<uint16_t>(result));
  case I32:
    return visitor(numbersIn<int32_t>(result));
  case U32:
    return visitor(numbersIn<uint32_t>(result));
  case I64:
    return visitor(numbersIn<int64_t>(result));
  case U64:
    return visitor(numbersIn<uint64_t>(result));
  case F32:
  case C64:
    return visitor(numbersIn<float>(result));
  case F64:
  case C128:
    break;
  }
  return visitor(numbersIn<double>(result));
}

template <typename T>
static bool isPoison(T value) {
  T poison;
  std::memset(&poison, kPoison, sizeof(T));
  return value == poison;
}

static bool isMeaningful(auto value) {
  return std::isfinite(value) && !isPoison(value);
}

template <std::integral T>
static std::optional<Flaw> compareNumbers(std::span<const T>, const Result &) {
  return Flaw{Flaw::Values, "holds other integers"};
}

template <std::floating_point T>
static std::optional<Flaw> compareNumbers(std::span<const T> expected,
                                          const Result &result) {
  std::span<const T> actual = numbersIn<T>(result);
  double peak = 0;
  double worst = 0;
  for (size_t i = 0; i < expected.size(); ++i) {
    T wanted = expected[i], got = actual[i];
    if (isPoison(wanted) != isPoison(got))
      return Flaw{Flaw::Coverage, isPoison(got)
                                      ? "is partly unwritten"
                                      : "is written where it should not be"};
    if (std::isfinite(wanted) != std::isfinite(got))
      return Flaw{Flaw::Finiteness,
                  fmt::format("holds {} in place of {}", got, wanted)};
    if (isMeaningful(wanted)) {
      peak = std::max<double>(peak, std::abs(wanted));
      worst = std::max<double>(worst, std::abs(wanted - got));
    }
  }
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
    const std::vector<std::byte> &wanted = expected[i].bytes;
    if (wanted.empty() ||
        std::memcmp(wanted.data(), actual[i].bytes.data(), wanted.size()) == 0)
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
  return !isInteger(result.type) && visitNumbers(result, [&](auto numbers) {
    auto isWritten = [](auto value) { return !isPoison(value); };
    return std::ranges::count_if(numbers, isWritten) <
           result.elements * (isComplex(result.type) ? 2 : 1);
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
  if (result.elements == 1)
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
