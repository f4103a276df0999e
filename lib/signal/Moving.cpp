// Each moving statistic as a fold or a median, of real or complex samples.

#include "dspk/Moving.h"

#include "dspk/Plan.h"
#include "lib/signal/Channels.h"
#include "lib/signal/MovingFolds.h"
#include "lib/signal/MovingMedian.h"
#include "lib/signal/Samples.h"
#include "moving_power.dspk.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {
namespace {

using detail::Channels;
using detail::Fold;
using dspk::detail::realType;
using dspk::detail::reject;

/// The window whose power takes as long in chunks as it does directly. Chunks
/// move twice the bytes, and the direct plan takes a step for each sample.
constexpr double kPowerBreakEven = 48;
/// Power is summed in one trip for windows up to this. A higher limit saves a
/// pass over the signal, but rounds more, and leaves fewer chunks.
constexpr int64_t kLongestPowerWindow = 512;
/// With fewer channels side by side, power is rather summed along time.
constexpr int64_t kFewestPowerColumns = 16;

Fold foldOf(Statistic statistic, int64_t window, int64_t ddof) {
  using enum Fold::Kind;
  auto length = static_cast<double>(window);
  switch (statistic) {
  case Statistic::Mean:
    return {.kind = Sum, .scale = 1 / length};
  case Statistic::Rms:
    return {.kind = Sum, .alters = true, .scale = 1 / length, .roots = true};
  case Statistic::Min:
    return {.kind = Maximum, .alters = true, .scale = -1};
  case Statistic::Max:
    return {.kind = Maximum};
  case Statistic::Var:
  case Statistic::Std:
    return {.kind = Variance,
            .scale = length / (length - static_cast<double>(ddof)),
            .roots = statistic == Statistic::Std};
  default:
    return {.kind = Sum};
  }
}

/// Finishes the sum of |z|^2 as `fold` says.
void sumSquaredMagnitudes(Stream &stream, Fold fold, const View &z,
                          int64_t window, const View &y) {
  Array squares = detail::allocateLike(stream, z, y.type());
  detail::addParts(stream, {.alters = true}, z, squares);
  fold.alters = false;
  detail::foldWindows(stream, fold, squares, window, y);
}

/// The variance of complex samples is the sum of those of their parts.
void addVariances(Stream &stream, const Fold &fold, const View &z,
                  int64_t window, const View &y) {
  Array parts = detail::allocateLike(stream, y, z.type());
  detail::foldWindows(stream, {.kind = fold.kind, .scale = fold.scale}, z,
                      window, parts);
  detail::addParts(stream, {.roots = fold.roots}, parts, y);
}

void sumPower(Stream &stream, const View &z, int64_t window, double scale,
              const View &y) {
  if (window > kLongestPowerWindow)
    return sumSquaredMagnitudes(stream, {.scale = scale}, z, window, y);
  auto planOf = [&](const char *name, double cost, const Kernel &kernel) {
    return Plan{
        name, cost, {kernel}, [&](Stream &on, std::span<const View> arrays) {
          kernel.launch(
              on, {arrays[0], arrays[1], {"W", window}, {"scale", scale}});
        }};
  };
  const Kernel &direct = kernels::movingPowerDirectKernel();
  const Kernel &chunked = kernels::movingPowerChunkedKernel();
  Plan plans[] = {planOf("chunked", kPowerBreakEven, chunked),
                  planOf("direct", static_cast<double>(window), direct)};
  if (bool byChannel = detail::isColumnMajor(z);
      byChannel || z.shape()[1] < kFewestPowerColumns)
    plans[0] = {"squared",
                byChannel ? kPowerBreakEven : 0,
                {},
                [&](Stream &on, std::span<const View> arrays) {
                  sumSquaredMagnitudes(on, {.scale = scale}, arrays[0], window,
                                       arrays[1]);
                }};
  runBestPlan(
      stream,
      {"movingPower", {{z, Access::In, 0}, {y, Access::Out, 0}}, {window}},
      plans);
}

Channels::Result powerResult(const Channels &z, int64_t window) {
  ElementType type = z.matrix().type();
  if (!isComplex(type))
    reject("movingPower: 'z' is {}, but must be c64 or c128", toString(type));
  return {realType(type), windowCount(z.samples(), window)};
}

ElementType resultType(Statistic statistic, const View &x) {
  bool isLinear = statistic == Statistic::Mean || statistic == Statistic::Sum;
  return isLinear ? detail::resultType(x) : realType(x.type());
}

void checkStatistic(Statistic statistic, int64_t window, int64_t ddof) {
  if (statistic < Statistic::Mean || statistic > Statistic::Std)
    reject("moving: {} is not a statistic", static_cast<int>(statistic));
  if (ddof != 0 && statistic != Statistic::Var && statistic != Statistic::Std)
    reject("moving: only a variance or a deviation takes 'ddof'");
  if (ddof >= window)
    reject("moving: 'ddof' is {}, but must be less than the window of {}", ddof,
           window);
}

} // namespace

int64_t windowCount(int64_t samples, int64_t window) {
  if (window < 1)
    reject("the window is {} samples long, but must be at least 1", window);
  return samples < window ? 0 : samples - window + 1;
}

void moving(Stream &stream, Statistic statistic, const View &x, int64_t window,
            const View &y, const MovingOptions &options) {
  using enum Statistic;
  Channels input("moving", "x", x, options.axis);
  int64_t outputs = windowCount(input.samples(), window);
  checkStatistic(statistic, window, options.ddof);
  bool orders = statistic == Min || statistic == Max || statistic == Median;
  if (orders || !isComplex(x.type()))
    detail::checkTypes("moving", x, y.type());
  View output = input.matrixOf(
      "y", y,
      {isComplex(x.type()) ? resultType(statistic, x) : y.type(), outputs});
  if (output.empty())
    return;
  dspk::detail::checkApart("moving", x, y);
  const View &samples = input.matrix();
  Fold fold = foldOf(statistic, window, options.ddof);
  if (statistic == Median)
    detail::findMedians(stream, samples, window, output);
  else if (isComplex(x.type()) == isComplex(y.type()))
    detail::foldWindows(stream, fold, samples, window, output);
  else if (statistic == Rms)
    sumSquaredMagnitudes(stream, fold, samples, window, output);
  else
    addVariances(stream, fold, samples, window, output);
}

Array moving(Stream &stream, Statistic statistic, const View &x, int64_t window,
             const MovingOptions &options) {
  Channels input("moving", "x", x, options.axis);
  Array y = input.allocate(
      stream, {resultType(statistic, x), windowCount(input.samples(), window)});
  moving(stream, statistic, x, window, y, options);
  return y;
}

void movingPower(Stream &stream, const View &z, int64_t window,
                 const View &power, const MovingPowerOptions &options) {
  Channels input("movingPower", "z", z, options.axis);
  View output = input.matrixOf("power", power, powerResult(input, window));
  if (!output.empty())
    sumPower(stream, input.matrix(), window,
             options.mean ? 1 / static_cast<double>(window) : 1, output);
}

Array movingPower(Stream &stream, const View &z, int64_t window,
                  const MovingPowerOptions &options) {
  Channels input("movingPower", "z", z, options.axis);
  Array power = input.allocate(stream, powerResult(input, window));
  movingPower(stream, z, window, power, options);
  return power;
}

} // namespace dspk::signal
