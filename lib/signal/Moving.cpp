// Moving statistics, by whichever algorithm the tuner finds faster.

#include "dspk/Moving.h"

#include "dspk/Plan.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Samples.h"
#include "moving.dspk.h"
#include "moving_median.dspk.h"
#include "moving_power.dspk.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {
namespace {

using detail::ceilDiv;
using detail::Channels;
using dspk::detail::reject;

/// The window from which an untuned call takes the chunked plan. That plan
/// moves twice the bytes; the direct one takes a step for each sample, which
/// weighs less beside the bytes of complex samples.
constexpr double kRealBreakEven = 12, kComplexBreakEven = 48;
/// Windows up to this are folded term by term. A higher limit saves a pass over
/// the signal, but rounds more, and leaves fewer chunks to run in parallel.
constexpr int64_t kLongestPlainWindow = 512;

/// Of a long window. Longer chunks leave fewer totals, and each rounds more.
constexpr int64_t kChunk = 128;

/// The sorted windows that each worker keeps for the median. More hide more
/// latency, and each must be filled before its first output.
constexpr int64_t kCpuMedianLanes = 32;
constexpr int64_t kGpuMedianLanes = 512;

/// The instances of moving.mlir's templates for one statistic.
struct Folds {
  /// For the tuner, whose choice of plan holds for one name.
  const char *name;
  Kernel direct, chunked, inLongWindows, totals;
  /// The statistic that joins totals.
  Statistic ofTotals;
};

Folds foldsOf(Statistic statistic) {
  using namespace kernels;
  using enum Statistic;
  switch (statistic) {
  case Rms:
    return {"movingRms",
            movingRmsDirectKernel(),
            movingRmsChunkedKernel(),
            movingRmsLongKernel(),
            movingRmsTotalsKernel(),
            Mean};
  case Min:
    return {"movingMin",
            movingMinDirectKernel(),
            movingMinChunkedKernel(),
            movingMinLongKernel(),
            movingMinTotalsKernel(),
            Min};
  case Max:
    return {"movingMax",
            movingMaxDirectKernel(),
            movingMaxChunkedKernel(),
            movingMaxLongKernel(),
            movingMaxTotalsKernel(),
            Max};
  default:
    return {"movingMean",
            movingMeanDirectKernel(),
            movingMeanChunkedKernel(),
            movingMeanLongKernel(),
            movingMeanTotalsKernel(),
            Mean};
  }
}

void foldShortWindows(Stream &stream, const Folds &folds, const View &x,
                      int64_t window, double scale, const View &y) {
  auto planOf = [&](const char *name, double cost, const Kernel &kernel) {
    return Plan{
        name, cost, {kernel}, [&](Stream &on, std::span<const View> arrays) {
          kernel.launch(
              on, {arrays[0], arrays[1], {"W", window}, {"scale", scale}});
        }};
  };
  Plan plans[] = {
      planOf("chunked",
             isComplex(x.type()) ? kComplexBreakEven : kRealBreakEven,
             folds.chunked),
      planOf("direct", static_cast<double>(window), folds.direct)};
  runBestPlan(stream,
              {folds.name, {{x, Access::In, 0}, {y, Access::Out, 0}}, {window}},
              plans);
}

/// Both matrices are [T, C], and `y` is not empty.
void foldWindows(Stream &stream, const Folds &folds, const View &x,
                 int64_t window, double scale, const View &y) {
  if (window <= kLongestPlainWindow)
    return foldShortWindows(stream, folds, x, window, scale, y);

  // The whole chunks within each window are themselves a window, of totals.
  int64_t chunks = ceilDiv(y.shape()[0], kChunk), whole = window / kChunk - 1;
  View inner = x.slice(0, kChunk, (chunks + whole) * kChunk);
  Array totals =
      detail::allocateLike(stream, x.slice(0, 0, chunks + whole - 1), y.type());
  Array middles = detail::allocateLike(stream, x.slice(0, 0, chunks), y.type());
  folds.totals.launch(stream, {inner, totals.view(), {"L", kChunk}});
  foldWindows(stream, foldsOf(folds.ofTotals), totals, whole, 1, middles);
  folds.inLongWindows.launch(
      stream,
      {x, middles.view(), y, {"W", window}, {"L", kChunk}, {"scale", scale}});
}

Channels::Result powerResult(const Channels &z, int64_t window) {
  ElementType type = z.matrix().type();
  if (!isComplex(type))
    reject("movingPower: 'z' is {}, but must be c64 or c128", toString(type));
  return {type == ElementType::C64 ? ElementType::F32 : ElementType::F64,
          windowCount(z.samples(), window)};
}

void findMedians(Stream &stream, const View &x, int64_t window, const View &y) {
  Device device = stream.device();
  int64_t outputs = y.shape()[0], channels = y.shape()[1];
  int64_t lanes = detail::countWorkers(device) *
                  (device.isCpu() ? kCpuMedianLanes : kGpuMedianLanes);
  bool acrossBlocks = x.strides()[0] == 1;
  // Blocks shorter than the window would spend most of their time filling it.
  int64_t wanted =
      ceilDiv(lanes, acrossBlocks && device.isCpu() ? 1 : channels);
  int64_t length = std::max(ceilDiv(outputs, wanted), window);
  length = std::min(length, outputs);
  Dims shape = {ceilDiv(outputs, length), window, channels};
  Array sorted(stream, y.type(), shape,
               acrossBlocks ? columnMajorStrides(shape) : Dims());
  kernels::movingMedian(stream, x, y, sorted, length);
}

} // namespace

int64_t windowCount(int64_t samples, int64_t window) {
  if (window < 1)
    reject("the window is {} samples long, but must be at least 1", window);
  return samples < window ? 0 : samples - window + 1;
}

void moving(Stream &stream, Statistic statistic, const View &x, int64_t window,
            const View &y, const MovingOptions &options) {
  if (statistic < Statistic::Mean || statistic > Statistic::Median)
    reject("moving: {} is not a statistic", static_cast<int>(statistic));
  Channels input("moving", "x", x, options.axis);
  detail::checkTypes("moving", x, y.type());
  View output =
      input.matrixOf("y", y, {y.type(), windowCount(input.samples(), window)});
  if (output.empty())
    return;
  detail::RealSamples samples(stream, input.matrix(), y.type());
  if (statistic == Statistic::Median)
    return findMedians(stream, samples.view(), window, output);
  bool averages = statistic == Statistic::Mean || statistic == Statistic::Rms;
  foldWindows(stream, foldsOf(statistic), samples.view(), window,
              averages ? 1 / static_cast<double>(window) : 1, output);
}

Array moving(Stream &stream, Statistic statistic, const View &x, int64_t window,
             const MovingOptions &options) {
  Channels input("moving", "x", x, options.axis);
  Array y = input.allocate(
      stream, {detail::resultType(x), windowCount(input.samples(), window)});
  moving(stream, statistic, x, window, y, options);
  return y;
}

void movingPower(Stream &stream, const View &z, int64_t window,
                 const View &power, const MovingPowerOptions &options) {
  Channels input("movingPower", "z", z, options.axis);
  View output = input.matrixOf("power", power, powerResult(input, window));
  if (output.empty())
    return;

  Folds folds{"movingPower",
              kernels::movingPowerDirectKernel(),
              kernels::movingPowerChunkedKernel(),
              kernels::movingPowerLongKernel(),
              kernels::movingPowerTotalsKernel(),
              Statistic::Mean};
  foldWindows(stream, folds, input.matrix(), window,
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
