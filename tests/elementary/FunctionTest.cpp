// The worst errors of the elementary functions, against long double.

#include "functions.dspk.h"
#include "tests/elementary/Variants.h"
#ifdef __x86_64__
#include "unfused.dspk.h"
#endif

#include <bit>
#include <cmath>
#include <cstdio>
#include <map>
#include <numbers>
#include <random>

namespace dspk {
namespace {

using Exact = long double;
static_assert(std::numeric_limits<Exact>::digits >= 64);

/// The arguments of each kind. More find slightly greater errors, slowly.
constexpr int kSamples = 40'000;

template <typename T>
constexpr T kMaxAngle = sizeof(T) == 4 ? 0x1p20 : 0x1p45;

struct Function {
  const char *name;
  /// In ulps, as docs/functions.md states it.
  double bound;
  Exact (*unary)(Exact);
  Exact (*binary)(Exact, Exact) = nullptr;
  bool takesAngle = false;
};

const Function kFunctions[] = {
    {"exp", 1, expl},
    {"exp2", 1, exp2l},
    {"log", 1, logl},
    {"log2", 1, log2l},
    {"log10", 1, log10l},
    {"log1p", 1, log1pl},
    {"sin", 1, sinl, nullptr, true},
    {"cos", 1, cosl, nullptr, true},
    {"tanh", 1.5, tanhl},
    {"atan2", 1, nullptr, atan2l},
    {"powf", 1, nullptr, powl},
    {"erf", 1.5, erfl},
    {"rsqrt", 1, [](Exact x) { return 1 / sqrtl(x); }},
    {"hypot", 1, nullptr, hypotl},
    {"remf", 0, nullptr, fmodl},
};

/// Pairs of arguments that are hard for some function; every function gets all.
template <typename T>
class Samples {
public:
  Samples() {
    addSpecialValues();
    for (int i = 0; i < kSamples; ++i)
      addRandomValues();
  }

  std::vector<T> first, second;

private:
  using Limits = std::numeric_limits<T>;

  void add(Exact x, Exact y) {
    first.push_back(static_cast<T>(x));
    second.push_back(static_cast<T>(y));
  }
  Exact uniform(Exact low, Exact high) {
    return low + (high - low) * static_cast<Exact>(random()) * 0x1p-64L;
  }
  Exact logUniform(Exact low, Exact high) { return exp2l(uniform(low, high)); }
  Exact sign() { return random() % 2 ? 1 : -1; }
  T anyBits() {
    using Word = std::conditional_t<sizeof(T) == 4, uint32_t, uint64_t>;
    return std::bit_cast<T>(static_cast<Word>(random()));
  }

  void addSpecialValues() {
    std::vector<T> values;
    for (T value : std::initializer_list<T>{
             0, 0.5, 0.75, 1, 2, 3, 1 / Limits::epsilon(),
             2 / Limits::epsilon(), Limits::min(), Limits::max(),
             std::log(Limits::max()), std::log(Limits::denorm_min()),
             kMaxAngle<T>, Limits::infinity(), Limits::quiet_NaN()})
      for (T near : {value, std::nextafter(value, Limits::infinity()),
                     std::nextafter(value, -Limits::infinity())})
        values.insert(values.end(), {near, -near});
    for (T x : values)
      for (T y : values)
        add(x, y);
  }

  void addRandomValues() {
    Exact lowest = std::log(Exact{Limits::denorm_min()}) - 1;
    add(anyBits(), anyBits());
    add(uniform(-1, 2), uniform(-2, 2));
    add(uniform(-20, 20), roundl(uniform(-20, 20)));
    add(uniform(lowest, -lowest), uniform(-2, 2));
    add(sign() * logUniform(-Limits::digits - 4, 2), uniform(-1, 1));
    add(uniform(-2, 2) * Limits::min(), uniform(-2, 2));
    add(uniform(-4, 4) * Limits::min(), uniform(-2, 2) * Limits::min());
    add(uniform(-6, 6), uniform(-1, 1) * Limits::max());
    add(uniform(-1, 1) * Limits::max(), uniform(-1, 1) * Limits::max());
    add(lowest * std::numbers::log2e * uniform(-1, 1), logUniform(-30, 10));
    // Angles, and those that are nearest to multiples of π/2.
    Exact angle = logUniform(0, std::log2(kMaxAngle<T>));
    constexpr Exact kHalfPi = std::numbers::pi_v<Exact> / 2;
    add(sign() * angle, angle * uniform(-2, 2));
    add(floorl(angle / kHalfPi) * kHalfPi, anyBits());
    // Powers of every size, of bases near 1 and far from it.
    for (Exact base : {1 + sign() * logUniform(-Limits::digits, -1),
                       uniform(0.5, 2), logUniform(-100, 100)})
      add(base, uniform(lowest, -lowest) / logl(static_cast<T>(base)));
  }

  std::mt19937_64 random{sizeof(T)};
};

/// In units of the spacing of T at `exact`. A NaN, an infinity and a sign must
/// be just right.
template <typename T>
double measureError(T result, Exact exact) {
  using Limits = std::numeric_limits<T>;
  if (std::isnan(result) || std::isnan(exact))
    return std::isnan(result) && std::isnan(exact) ? 0 : HUGE_VAL;
  if (std::signbit(result) != std::signbit(exact))
    return HUGE_VAL;
  if (std::isinf(static_cast<T>(exact)) || exact == 0)
    return result == static_cast<T>(exact) ? 0 : HUGE_VAL;
  int exponent = std::max(std::ilogb(exact), Limits::min_exponent - 1);
  return static_cast<double>(
      std::ldexp(std::abs(result - exact), Limits::digits - 1 - exponent));
}

template <typename T>
void checkFunction(Stream &stream, const Pack &pack, const Function &function) {
  static const Samples<T> kArguments;
  const std::vector<T> &x = kArguments.first, &y = kArguments.second;
  std::vector<Exact> exact(x.size());
  for (size_t i = 0; i < x.size(); ++i)
    exact[i] = function.takesAngle && std::abs(x[i]) > kMaxAngle<T> ? NAN
               : function.unary ? function.unary(x[i])
                                : function.binary(x[i], y[i]);
  std::vector<View> inputs = {View::of(x)};
  if (function.binary)
    inputs.push_back(View::of(y));

  double worstOfAll = 0;
  test::forEachVariant<T>(
      stream, pack.kernel(function.name), inputs, {std::ssize(x)}, {},
      [&](const std::vector<T> &results) {
        double worst = 0;
        size_t at = 0;
        for (size_t i = 0; i < x.size(); ++i)
          if (double error = measureError(results[i], exact[i]);
              error > worst) {
            worst = error;
            at = i;
          }
        EXPECT_LE(worst, function.bound)
            << std::hexfloat << "at " << x[at] << ", " << y[at] << " it gives "
            << results[at] << " for " << exact[at];
        worstOfAll = std::max(worstOfAll, worst);
      });
  std::printf("%-5s f%zu: %.2f ulps\n", function.name, 8 * sizeof(T),
              worstOfAll);
}

/// Where the true result is a number of T, or rounds to a whole one.
template <typename T>
void checkExactPoints(Stream &stream, const Pack &pack) {
  using Limits = std::numeric_limits<T>;
  struct Points {
    std::vector<T> x, y, expected;
  };
  std::map<std::string, Points> all;
  auto add = [&](const char *name, Exact expected, Exact x, Exact y = 0) {
    Points &points = all[name];
    points.x.push_back(static_cast<T>(x));
    points.y.push_back(static_cast<T>(y));
    points.expected.push_back(static_cast<T>(expected));
  };
  for (int n = Limits::min_exponent - Limits::digits; n < Limits::max_exponent;
       ++n) {
    Exact power = ldexpl(1, n);
    add("exp2", power, n);
    add("log2", n, power);
    if (n % 2 == 0)
      add("rsqrt", ldexpl(1, -n / 2), power);
    if (5 * power < Limits::max())
      add("hypot", 5 * power, -3 * power, 4 * power);
    add("hypot", power, 0, -power);
    if (power >= 8)
      add("erf", -1, -power);
  }
  for (int n = Limits::min_exponent10; n <= Limits::max_exponent10; ++n)
    add("log10", n, powl(10, n));

  for (const auto &[name, points] : all) {
    std::vector<View> inputs = {View::of(points.x)};
    if (name == "hypot")
      inputs.push_back(View::of(points.y));
    test::forEachVariant<T>(stream, pack.kernel(name), inputs,
                            {std::ssize(points.x)}, {},
                            [&](const std::vector<T> &results) {
                              EXPECT_EQ(results, points.expected);
                            });
  }
}

template <typename T>
void checkFunctions(Stream &stream, const Pack &pack) {
  for (const Function &function : kFunctions)
    checkFunction<T>(stream, pack, function);
  checkExactPoints<T>(stream, pack);
}

using Functions = test::ElementaryTest;

TEST_P(Functions, KeepTheirBoundsInF32) {
  checkFunctions<float>(stream(), functions::functionsPack());
}

TEST_P(Functions, KeepTheirBoundsInF64) {
  if (!runs(ElementType::F64))
    GTEST_SKIP() << "the device has no f64";
  checkFunctions<double>(stream(), functions::functionsPack());
}

DSPK_TEST_ON_EVERY_DEVICE(Functions);

TEST(UnfusedFunctions, KeepTheirBounds) {
#ifdef __x86_64__
  Stream stream(Device::cpu());
  checkFunctions<float>(stream, unfused::unfusedPack());
  checkFunctions<double>(stream, unfused::unfusedPack());
#else
  GTEST_SKIP() << "only x86-64-v2 has no fused multiply-add";
#endif
}

} // namespace
} // namespace dspk
