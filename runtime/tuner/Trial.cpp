#include "runtime/tuner/Trial.h"

#include "runtime/device/Geometry.h"
#include "runtime/device/StreamState.h"
#include "runtime/support/Internals.h"

#include <fmt/core.h>

#include <cmath>
#include <cstring>
#include <random>

namespace dspk::detail {

/// As a float it is huge but not NaN, so it differs from any honest result.
static constexpr uint8_t kPoison = 0xfb;

// The difference between two candidates, relative to the peak, that rounding
// may explain. Tighter would exclude honest reorderings of long sums; looser
// would pass a dropped term.
static constexpr double kFloatTolerance = 5e-4;
static constexpr double kDoubleTolerance = 1e-10;

// A copy keeps its address modulo so many bytes, and its strides modulo so many
// elements. More keeps rarer alignments, and pads more.
static constexpr int64_t kAddressModulus = 64;
static constexpr int64_t kStrideModulus = 64;

// Runs are batched up to this duration and count. Longer hides more of the
// timer's own cost, and fits fewer rounds in the budget.
static constexpr double kBatchSeconds = 200e-6;
static constexpr double kMaxBatch = 32;

/// Written to flush a cache of unknown size. More is surer, and slower.
static constexpr size_t kDefaultFlushBytes = 128 << 20;

/// Strides for `shape` that look to a variant like `model`'s, without the gaps.
static Dims compactStrides(const View &model, const Dims &shape) {
  Dims strides = model.strides();
  int64_t covered = 1;
  for (int64_t axis : axesByStride(model.strides())) {
    int64_t stride = std::abs(strides[axis]);
    if (stride == 0 || shape[axis] <= 1)
      continue;
    int64_t least = stride == 1 ? covered : std::max<int64_t>(covered, 2);
    stride = least + ((stride - least) & (kStrideModulus - 1));
    strides[axis] = strides[axis] < 0 ? -stride : stride;
    covered = stride * shape[axis];
  }
  return strides;
}

static View bytesOf(const Buffer &buffer) {
  return buffer.view(ElementType::U8, {static_cast<int64_t>(buffer.bytes())});
}

Trial::Trial(Stream &stream, std::span<const Operand> operands,
             std::span<const Dims> shapes)
    : stream(stream), operands(operands), originals(operands.size()),
      start(stream.device()), stop(stream.device()) {
  for (size_t i = 0; i < operands.size(); ++i) {
    View source = operands[i].array;
    int64_t elementBytes = sizeOf(source.type());
    Dims strides = compactStrides(source, shapes[i]);
    Extent extent = extentOf(shapes[i], strides);
    int64_t lead = (addressOf(source) + extent.begin * elementBytes) %
                   kAddressModulus / elementBytes;
    const Buffer &buffer =
        buffers.emplace_back(stream, (lead + extent.size()) * elementBytes);
    View copy = views.emplace_back(
        buffer.view(source.type(), shapes[i], strides, lead - extent.begin));
    if (operands[i].access != Access::In)
      fill(buffer);
    if (operands[i].access == Access::Out)
      continue;

    for (size_t axis = 0; axis < source.rank(); ++axis) {
      int64_t length = std::min<int64_t>(shapes[i][axis],
                                         strides[axis] == 0 ? 1 : INT64_MAX);
      source = source.slice(axis, 0, length);
      copy = copy.slice(axis, 0, length);
    }
    stream.copy(source, copy);
    if (operands[i].access == Access::InOut) {
      originals[i] = Buffer(stream, buffer.bytes());
      stream.copy(bytesOf(buffer), bytesOf(originals[i]));
    }
  }
}

void Trial::flushCacheBetweenRuns() {
  size_t cacheBytes = stream.device().info().cacheBytes;
  flush = Buffer(stream, cacheBytes ? 2 * cacheBytes : kDefaultFlushBytes);
}

void Trial::fill(const Buffer &buffer) {
  if (buffer.bytes() != 0)
    stateOf(stream).submit(
        driver::Fill{addressOf(bytesOf(buffer)), kPoison, buffer.bytes()});
}

void Trial::reset() {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].access == Access::Out)
      fill(buffers[i]);
    else if (operands[i].access == Access::InOut)
      stream.copy(bytesOf(originals[i]), bytesOf(buffers[i]));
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

  fill(flush);
  stream.signal(start);
  for (int i = 0; i < runs; ++i)
    run();
  stream.signal(stop);
  return std::max(stop.secondsSince(start), 0.0) / runs;
}

void Trial::fetch(Results &results) {
  // The gaps between rows come too, which catches a write into one.
  results.resize(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (operands[i].access == Access::In)
      continue;
    results[i].resize(buffers[i].bytes());
    View source = bytesOf(buffers[i]);
    stream.copy(source,
                View(results[i].data(), ElementType::U8, source.shape()));
  }
  stream.synchronize();
}

template <typename T>
static T loadAt(std::span<const std::byte> bytes, size_t index) {
  T value;
  std::memcpy(&value, bytes.data() + index * sizeof(T), sizeof(T));
  return value;
}

template <typename T>
static bool isPoison(T value) {
  T poison;
  std::memset(&poison, kPoison, sizeof(T));
  return value == poison;
}

template <typename T>
static std::string compareReals(std::span<const std::byte> expected,
                                std::span<const std::byte> actual,
                                double tolerance) {
  double peak = 0;
  double worst = 0;
  for (size_t i = 0; i < expected.size() / sizeof(T); ++i) {
    T wanted = loadAt<T>(expected, i);
    T got = loadAt<T>(actual, i);
    if (isPoison(wanted) != isPoison(got))
      return isPoison(got) ? "is partly unwritten"
                           : "is written where it should not be";
    if (std::isfinite(wanted) != std::isfinite(got))
      return fmt::format("holds {} in place of {}", got, wanted);
    if (std::isfinite(wanted) && !isPoison(wanted)) {
      peak = std::max<double>(peak, std::abs(wanted));
      worst = std::max<double>(worst, std::abs(wanted - got));
    }
  }
  if (worst <= tolerance * peak + std::numeric_limits<T>::min())
    return "";
  return fmt::format("is off by {:.3g}, with a peak of {:.3g}", worst, peak);
}

static bool isSingle(ElementType type) {
  return type == ElementType::F32 || type == ElementType::C64;
}

template <typename T>
static void perturb(std::span<std::byte> bytes, std::minstd_rand &random) {
  constexpr T kStep = T(0.5) / static_cast<T>(std::minstd_rand::max());
  for (size_t i = 0; i < bytes.size() / sizeof(T); ++i) {
    T value = loadAt<T>(bytes, i);
    if (!isPoison(value))
      value *= 1 - kStep * static_cast<T>(random());
    std::memcpy(&bytes[i * sizeof(T)], &value, sizeof(T));
  }
}

void Trial::perturbInputs() {
  std::minstd_rand random;
  for (size_t i = 0; i < operands.size(); ++i) {
    ElementType type = views[i].type();
    if (operands[i].access == Access::Out || isInteger(type))
      continue;
    const Buffer &input =
        operands[i].access == Access::InOut ? originals[i] : buffers[i];
    std::vector<std::byte> bytes(input.bytes());
    View onHost(bytes.data(), ElementType::U8, bytesOf(input).shape());
    stream.copy(bytesOf(input), onHost);
    stream.synchronize();
    if (isSingle(type))
      perturb<float>(bytes, random);
    else
      perturb<double>(bytes, random);
    stream.copy(onHost, bytesOf(input));
  }
}

std::string Trial::compare(const Results &expected, const Results &actual,
                           std::span<const std::string> names) const {
  for (size_t i = 0; i < operands.size(); ++i) {
    if (expected[i].empty() || std::memcmp(expected[i].data(), actual[i].data(),
                                           expected[i].size()) == 0)
      continue;
    ElementType type = views[i].type();
    std::string flaw =
        isInteger(type) ? "holds other integers"
        : isSingle(type)
            ? compareReals<float>(expected[i], actual[i], kFloatTolerance)
            : compareReals<double>(expected[i], actual[i], kDoubleTolerance);
    if (!flaw.empty())
      return fmt::format("{} {}", names[i], flaw);
  }
  return "";
}

template <typename T>
static int64_t countIf(std::span<const std::byte> bytes, auto predicate) {
  int64_t count = 0;
  for (size_t i = 0; i < bytes.size() / sizeof(T); ++i)
    count += predicate(loadAt<T>(bytes, i));
  return count;
}

std::optional<size_t> Trial::findUnfilled(const Results &results) const {
  for (size_t i = 0; i < operands.size(); ++i) {
    // An integer may equal the poison honestly.
    ElementType type = views[i].type();
    if (operands[i].access != Access::Out || isInteger(type))
      continue;
    auto isWritten = [](auto value) { return !isPoison(value); };
    int64_t written = isSingle(type) ? countIf<float>(results[i], isWritten)
                                     : countIf<double>(results[i], isWritten);
    if (written < views[i].elementCount() * (isComplex(type) ? 2 : 1))
      return i;
  }
  return std::nullopt;
}

bool Trial::hasNonFinite(const Results &results) const {
  auto isNonFinite = [](auto value) { return !std::isfinite(value); };
  for (size_t i = 0; i < operands.size(); ++i)
    if (ElementType type = views[i].type(); !isInteger(type))
      if (isSingle(type) ? countIf<float>(results[i], isNonFinite)
                         : countIf<double>(results[i], isNonFinite))
        return true;
  return false;
}

} // namespace dspk::detail
