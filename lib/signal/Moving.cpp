// Moving statistics, by whichever algorithm the tuner finds faster.

#include "dspk/Moving.h"

#include "dspk/Plan.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Samples.h"
#include "moving.dspk.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {
namespace {

using detail::ceilDiv;
using detail::Channels;
using dspk::detail::reject;

/// The window from which an untuned call takes the chunked plan. That plan
/// moves twice the bytes; the direct one takes a step for each sample.
constexpr int64_t kChunkedBreakEven = 12;
/// Beyond this the direct plan is not offered. Higher helps signals with too
/// few chunks to fill a GPU, and wastes more of the tuner's time on the rest.
constexpr int64_t kLongestDirectWindow = 256;

/// The sorted windows that each worker keeps for the median. More hide more
/// latency, and each must be filled before its first output.
constexpr int64_t kCpuMedianLanes = 32;
constexpr int64_t kGpuMedianLanes = 512;

void foldWindows(Stream &stream, Statistic statistic, const View &x,
                 int64_t window, const View &y) {
  double scale = statistic == Statistic::Max ? 1
                 : statistic == Statistic::Min
                     ? -1
                     : 1 / static_cast<double>(window);
  auto planOf = [&](const char *name, int64_t cost, const Kernel &kernel) {
    return Plan{name,
                static_cast<double>(cost),
                {kernel},
                [&](Stream &on, std::span<const View> arrays) {
                  kernel.launch(on, {arrays[0],
                                     arrays[1],
                                     {"W", window},
                                     {"mode", static_cast<int>(statistic)},
                                     {"scale", scale}});
                }};
  };
  std::vector<Plan> plans = {
      planOf("chunked", kChunkedBreakEven, kernels::movingChunkedKernel())};
  if (window <= kLongestDirectWindow)
    plans.push_back(planOf("direct", window, kernels::movingDirectKernel()));
  runBestPlan(stream,
              {"moving", {{x, Access::In, 0}, {y, Access::Out, 0}}, {window}},
              plans);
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
    findMedians(stream, samples.view(), window, output);
  else
    foldWindows(stream, statistic, samples.view(), window, output);
}

Array moving(Stream &stream, Statistic statistic, const View &x, int64_t window,
             const MovingOptions &options) {
  Channels input("moving", "x", x, options.axis);
  Array y = input.allocate(
      stream, {detail::resultType(x), windowCount(input.samples(), window)});
  moving(stream, statistic, x, window, y, options);
  return y;
}

} // namespace dspk::signal
