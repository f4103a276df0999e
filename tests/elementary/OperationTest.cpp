// The exact operations, which each emitter translates in its own way.

#include "operations.dspk.h"
#include "tests/elementary/Variants.h"

#include <bit>
#include <cmath>
#include <numeric>

namespace dspk {
namespace {

using Operations = test::ElementaryTest;

/// Checks a kernel on all pairs of `values`. `reference` gives a column of its
/// result.
template <typename T, typename Reference>
void checkPairs(Stream &stream, const Kernel &kernel,
                const std::vector<T> &values, Reference reference) {
  std::vector<T> x, y;
  for (T a : values)
    for (T b : values) {
      x.push_back(a);
      y.push_back(b);
    }
  Dims shape = {std::ssize(reference(0, 0)), std::ssize(x)};
  test::forEachVariant<T>(
      stream, kernel, {View::of(x), View::of(y)}, shape, {},
      [&](const std::vector<T> &results) {
        for (size_t i = 0; i < x.size(); ++i) {
          auto column = reference(x[i], y[i]);
          for (size_t row = 0; row < column.size(); ++row) {
            T result = results[row * x.size() + i];
            auto expected = static_cast<T>(column[row]);
            ASSERT_TRUE(std::isnan(expected)
                            ? std::isnan(result)
                            : result == expected && std::signbit(result) ==
                                                        std::signbit(expected))
                << "row " << row << " of " << +x[i] << " and " << +y[i]
                << " is " << +result << ", not " << +expected;
          }
        }
      });
}

TEST_P(Operations, KeepNanInfinityAndTheSignOfZero) {
  checkPairs<float>(stream(), operations::floatsKernel(),
                    {0.0F, -0.0F, 0.5, -0.5, 1.5, -2.5, 2.75, 1e30, INFINITY,
                     -INFINITY, NAN, -1},
                    [](float a, float b) {
                      bool isNan = std::isunordered(a, b);
                      bool isLess = a < b || (a == b && std::signbit(a));
                      return std::array{isNan ? NAN : (isLess ? a : b),
                                        isNan ? NAN : (isLess ? b : a),
                                        std::copysign(a, b),
                                        std::abs(a),
                                        std::floor(a),
                                        std::ceil(a),
                                        std::trunc(a),
                                        std::nearbyint(a),
                                        a >= b ? a : b};
                    });
}

TEST_P(Operations, WrapBytesAndNeverTrap) {
  std::vector<int8_t> values(256);
  std::iota(values.begin(), values.end(), INT8_MIN);
  checkPairs(stream(), operations::bytesKernel(), values, [](int a, int b) {
    int divisor = b == 0 || (a == INT8_MIN && b == -1) ? 1 : b;
    int unsignedA = a & UINT8_MAX, unsignedB = b & UINT8_MAX;
    return std::array{a * b,          a / divisor,
                      a % divisor,    unsignedA % std::max(unsignedB, 1),
                      std::min(a, b), std::max(unsignedA, unsignedB),
                      std::abs(a),    -((a & 1) ^ (a < b))};
  });
}

TEST_P(Operations, CountBitsOfEveryWidth) {
  std::vector<int64_t> values = {0, -1};
  for (int bit = 0; bit < 64; ++bit)
    values.push_back(static_cast<int64_t>(uint64_t{1} << bit));
  checkPairs(stream(), operations::countsKernel(), values,
             [](uint64_t a, uint64_t b) {
               std::vector<int> counts;
               auto count = [&](auto bits) {
                 counts.insert(counts.end(),
                               {std::popcount(bits), std::countl_zero(bits),
                                std::countr_zero(bits)});
               };
               count(static_cast<uint8_t>(a - b));
               count(static_cast<uint16_t>(a - b));
               count(static_cast<uint32_t>(a - b));
               count(a - b);
               return counts;
             });
}

TEST_P(Operations, ReceiveManyAndNarrowParameters) {
  using Complex = std::complex<float>;
  Dims shape = {2, 3, 1, 5, 8};
  std::vector<Complex> x, expected;
  for (int i = 0; i < 2 * 3 * 5 * 8; ++i) {
    x.emplace_back(i, -i);
    expected.emplace_back(0.5 * i, -i + (4 - -3) * -300);
  }
  test::forEachVariant<Complex>(
      stream(), operations::parametersKernel(), {View(x.data(), shape)}, shape,
      {{"gain", 0.5}, {"wide", -300}, {"low", -3}, {"high", 4}},
      [&](const std::vector<Complex> &y) { EXPECT_EQ(y, expected); });
}

DSPK_TEST_ON_EVERY_DEVICE(Operations);

} // namespace
} // namespace dspk
