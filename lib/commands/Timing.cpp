#include "lib/commands/Timing.h"

#include "dspk/Matmul.h"
#include "lib/signal/Samples.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/tuner/Trial.h"

#include <algorithm>
#include <bit>
#include <chrono>
#include <cmath>

namespace dspk::cli {
namespace {

using namespace std::chrono_literals;

// Timing goes on until both minimums are met. More steadies the median.
constexpr size_t kMinSamples = 5;
constexpr auto kMinDuration = 300ms;

// The bounds on the side of the matrices that set the arithmetic roof. Larger
// ones come nearer the peak of a device with many lanes, and take longer.
constexpr int64_t kLeastMatrixSide = 1024;
constexpr int64_t kMostMatrixSide = 4096;

/// The row of the copy that sets the memory roof, in floats. A longer one
/// rounds a small problem up further, and a shorter one fills no vectors.
constexpr int64_t kCopyRow = 1024;

using Work = std::function<void(std::span<const View> arrays)>;

bool isRealGpu(Device device) {
  return !device.isCpu() && !device.info().software;
}

/// The seconds of runs of `work` on copies of the operands, in ascending order.
std::vector<double> sample(Stream &stream, std::span<const Operand> operands,
                           const Work &work) {
  std::vector<Dims> shapes;
  for (const Operand &operand : operands)
    shapes.push_back(operand.array.shape());
  detail::Trial trial(stream, operands, shapes);
  if (isRealGpu(stream.device()))
    trial.flushCacheBetweenRuns();
  auto run = [&] { work(trial.arrays()); };

  // The first run may load code and tune.
  trial.time(run);
  std::vector<double> seconds = {trial.time(run)};
  auto end = std::chrono::steady_clock::now() + kMinDuration;
  while (seconds.size() < kMinSamples || std::chrono::steady_clock::now() < end)
    seconds.push_back(trial.time(run, /*expected=*/seconds.back()));
  std::ranges::sort(seconds);
  return seconds;
}

double medianOf(std::span<const double> sorted) {
  return sorted[sorted.size() / 2];
}

Array zeros(Stream &stream, ElementType type, const Dims &shape) {
  Array array(stream, type, shape);
  stream.zero(array);
  return array;
}

/// Bytes a second, read and written, of a copy that moves about `bytes`. Its
/// arrays fit the caches that the kernel's do.
double measureCopy(Stream &stream, double bytes) {
  constexpr double kRowBytes = 2 * kCopyRow * sizeof(float);
  auto rows = static_cast<int64_t>(std::ceil(bytes / kRowBytes));
  Array model = zeros(stream, ElementType::F32, {rows, kCopyRow});
  Operand operands[] = {{model, Access::In}, {model, Access::Out}};
  double byDriver = medianOf(sample(stream, operands, [&](auto arrays) {
    stream.copy(arrays[0], arrays[1]);
  }));
  // A driver may copy on one thread, where a kernel has all.
  double byKernel = medianOf(sample(stream, operands, [&](auto arrays) {
    dspk::detail::arrange(stream, arrays[0], arrays[1]);
  }));
  return static_cast<double>(rows) * kRowBytes / std::min(byDriver, byKernel);
}

/// Operations a second of the library's matrix product.
double measureProduct(Stream &stream, ElementType type) {
  Device device = stream.device();
  int64_t lanes =
      dspk::detail::countLanes(device.info().software ? Device::cpu() : device);
  int64_t side = std::clamp<int64_t>(std::bit_floor<uint64_t>(lanes),
                                     kLeastMatrixSide, kMostMatrixSide);
  Array model = zeros(stream, type, {side, side});
  Operand operands[] = {
      {model, Access::In}, {model, Access::In}, {model, Access::Out}};
  double seconds = medianOf(sample(stream, operands, [&](auto arrays) {
    linalg::matmul(stream, arrays[0], arrays[1], arrays[2]);
  }));
  return static_cast<double>(2 * side * side * side) / seconds;
}

/// As if each element were read once, written once, or both.
double bytesMoved(std::span<const Operand> operands) {
  size_t bytes = 0;
  for (const Operand &operand : operands)
    bytes += operand.array.elementCount() * sizeOf(operand.array.type()) *
             (operand.access == Access::InOut ? 2 : 1);
  return static_cast<double>(bytes);
}

ElementType widestReal(std::span<const Operand> operands) {
  bool isDouble = std::ranges::any_of(operands, [](const Operand &operand) {
    ElementType type = operand.array.type();
    return type == ElementType::F64 || type == ElementType::C128;
  });
  return isDouble ? ElementType::F64 : ElementType::F32;
}

} // namespace

void reportTime(Stream &stream, const Kernel &kernel,
                const VariantInfo &variant, const detail::NamedArrays &arrays,
                std::span<const Argument> numbers,
                std::optional<double> flops) {
  std::vector<Operand> operands;
  for (const ArgumentInfo &argument : kernel.signature().arguments)
    if (argument.access != Access::Value)
      operands.push_back({arrays.find(argument.name)->second, argument.access});
  double bytes = bytesMoved(operands);
  if (bytes == 0)
    detail::reject("there is nothing to time: all the arrays are empty");

  Kernel bound = kernel.withVariant(variant.index);
  std::vector<Argument> arguments;
  std::vector<double> times = sample(stream, operands, [&](auto copies) {
    arguments.assign(copies.begin(), copies.end());
    arguments.insert(arguments.end(), numbers.begin(), numbers.end());
    bound.launch(stream, arguments);
  });
  double seconds = medianOf(times);
  fmt::print("time        {:.4g} ms, the median of {} (least {:.4g}), {}\n",
             seconds * 1e3, times.size(), times.front() * 1e3,
             isRealGpu(stream.device()) ? "with the cache flushed"
             : stream.device().isCpu()
                 ? fmt::format("with warm caches and a thread limit of {}",
                               threadLimit())
                 : "on a software device");

  double copyRate = measureCopy(stream, bytes);
  double memoryShare = bytes / seconds / copyRate;
  fmt::print("bandwidth   {:.4g} GB/s over {:.4g} MB; a copy has {:.4g} GB/s\n",
             bytes / seconds / 1e9, bytes / 1e6, copyRate / 1e9);
  if (!flops) {
    fmt::print("roofline    {:.1f}% of the memory roof; --flops adds that of "
               "arithmetic\n",
               100 * memoryShare);
    return;
  }

  ElementType real = widestReal(operands);
  double productRate = measureProduct(stream, real);
  double arithmeticShare = *flops / seconds / productRate;
  fmt::print("arithmetic  {:.4g} GFLOP/s; a matrix product in {} has {:.4g} "
             "GFLOP/s\n",
             *flops / seconds / 1e9, toString(real), productRate / 1e9);
  fmt::print("roofline    {:.1f}% of the {} roof, which is the lower\n",
             100 * std::max(memoryShare, arithmeticShare),
             memoryShare > arithmeticShare ? "memory" : "arithmetic");
}

} // namespace dspk::cli
