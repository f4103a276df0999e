#include "runtime/tuner/Trial.h"

#include "runtime/device/Geometry.h"
#include "runtime/tuner/Settings.h"

#include <utility>

namespace dspk::detail {

// Runs are batched up to this duration and count. Longer hides more of the
// timer's own cost, and fits fewer rounds in the budget.
static constexpr double kBatchSeconds = 200e-6;
static constexpr double kMaxBatch = 32;

/// Written to flush a cache of unknown size. More is surer, and slower.
static constexpr size_t kDefaultFlushBytes = 128 << 20;

/// Noise repeats after so many elements, a prime, so that no row or tile
/// repeats another. More takes longer to draw.
static constexpr int64_t kNoisePeriod = 65521;

Trial::Trial(Stream &stream, std::span<const Operand> operands,
             std::span<const Dims> shapes)
    : stream(stream), operands(operands), originals(operands.size()),
      start(stream.device()), stop(stream.device()) {
  for (size_t i = 0; i < operands.size(); ++i) {
    const View &source = operands[i].array;
    const verify::PlacedArray &copy = copies.emplace_back(
        stream, source.type(), verify::layOutLike(source, shapes[i]), kPoison);
    views.push_back(copy.view());
    if (operands[i].access == Access::InOut)
      originals[i] = Array(stream, source.type(), copy.memory().shape());
    copyGiven(i);
  }
}

void Trial::copyGiven(size_t operand) {
  auto [source, access, sampleAxis] = operands[operand];
  if (access != Access::In)
    copies[operand].reset();
  if (access == Access::Out)
    return;

  View copy = views[operand];
  for (size_t axis = 0; axis < source.rank(); ++axis) {
    int64_t length = std::min<int64_t>(
        copy.shape()[axis], copy.strides()[axis] == 0 ? 1 : INT64_MAX);
    source = source.slice(axis, 0, length);
    copy = copy.slice(axis, 0, length);
  }
  stream.copy(source, copy);
  if (access == Access::InOut)
    stream.copy(copies[operand].memory(), originals[operand]);
}

void Trial::writeNoise(size_t operand) {
  View all = operands[operand].access == Access::InOut
                 ? originals[operand].view()
                 : copies[operand].memory();
  int64_t count = all.elementCount(), period = std::min(count, kNoisePeriod);
  std::vector<std::byte> bytes(period * sizeOf(all.type()));
  View noise(bytes.data(), all.type(), {period});
  std::mt19937_64 bits(operand);
  verify::randomize(noise, bits);

  for (int64_t begin = 0; begin < count; begin += period) {
    int64_t length = std::min(period, count - begin);
    stream.copy(noise.slice(0, 0, length), all.slice(0, begin, begin + length));
  }
}

void Trial::setInputs(Inputs wanted) {
  if (std::exchange(inputs, wanted) == wanted)
    return;
  std::vector<size_t> floats;
  for (size_t i = 0; i < operands.size(); ++i)
    if (operands[i].access != Access::Out && !isInteger(views[i].type()))
      floats.push_back(i);
  auto largest = std::ranges::max_element(floats, {}, [&](size_t i) {
    return copies[i].memory().elementCount() * sizeOf(views[i].type());
  });
  for (size_t i : floats) {
    if (wanted == Inputs::Noise ||
        (wanted == Inputs::NoisySignal && i == *largest))
      writeNoise(i);
    else
      copyGiven(i);
  }
}

void Trial::flushCacheBetweenRuns() {
  size_t cacheBytes = stream.device().info().cacheBytes;
  flush = Buffer(stream, cacheBytes ? 2 * cacheBytes : kDefaultFlushBytes);
}

void Trial::reset() {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].access == Access::Out)
      copies[i].reset();
    else if (operands[i].access == Access::InOut)
      stream.copy(originals[i], copies[i].memory());
  }
}

double Trial::time(const Runner &run, std::optional<double> expected) {
  // Updating an array again and again could drive it to slow subnormals.
  bool updates =
      std::ranges::count(operands, Access::InOut, &Operand::access) != 0;
  if (updates)
    reset();
  int runs = 1;
  if (expected && !updates && flush.bytes() == 0)
    runs =
        static_cast<int>(std::clamp(kBatchSeconds / *expected, 1.0, kMaxBatch));

  // Or a trial might start in the midst of later runs.
  TuningAtOnce tuning;
  verify::fill(stream, flush, kPoison);
  stream.signal(start);
  for (int i = 0; i < runs; ++i)
    run();
  stream.signal(stop);
  return std::max(stop.secondsSince(start), 0.0) / runs;
}

void Trial::fetch(Results &results) {
  results.resize(operands.size());
  for (size_t i = 0; i < operands.size(); ++i)
    if (operands[i].access != Access::In)
      results[i] = copies[i].read(std::move(results[i]));
  stream.synchronize();
}

double Trial::largestIntegerInput() const {
  double largest = 0;
  for (size_t i = 0; i < operands.size(); ++i) {
    const View &array = views[i];
    if (operands[i].access != Access::In || !isInteger(array.type()))
      continue;
    Result onHost(
        array.type(),
        {array.shape(), denseStridesLike(array), 0, array.elementCount()},
        kPoison);
    stream.copy(array, onHost.array());
    stream.synchronize();
    largest = std::max(largest, peakOf(onHost));
  }
  return largest;
}

} // namespace dspk::detail
