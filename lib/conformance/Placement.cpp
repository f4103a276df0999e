#include "lib/conformance/Placement.h"

#include <fmt/core.h>

#include <cstring>
#include <numeric>

namespace dspk::conformance {
namespace {

/// Elements. A multiple of this satisfies any variant's alignment.
constexpr int64_t kAlignment = 64;

int64_t alignUp(int64_t count) {
  return (count + kAlignment - 1) / kAlignment * kAlignment;
}

struct Geometry {
  Dims strides;
  /// In elements: the place of element [0, ..., 0], and the buffer's length.
  int64_t origin = 0;
  int64_t length = 0;
};

Geometry layOut(const Dims &shape, std::optional<size_t> timeAxis,
                Placement placement) {
  std::vector<size_t> fastestFirst(shape.size());
  std::iota(fastestFirst.rbegin(), fastestFirst.rend(), 0);
  if (placement.channelMajor && timeAxis) {
    std::erase(fastestFirst, *timeAxis);
    fastestFirst.insert(fastestFirst.begin(), *timeAxis);
  }

  Spacing spacing = placement.spacing;
  Geometry geometry{shape};
  int64_t extent = spacing == Spacing::Scattered ? 3 : 1;
  int64_t rowStride = 1;
  for (size_t axis : fastestFirst) {
    bool isFastest = axis == fastestFirst.front();
    int64_t stride = extent;
    if (!isFastest && spacing == Spacing::Aligned)
      stride = alignUp(extent + 1);
    else if (!isFastest && spacing != Spacing::Dense)
      stride = (extent + 1) | 1;
    int64_t length = std::max<int64_t>(shape[axis], 1);
    extent = stride * length;
    rowStride = stride;

    bool backwards =
        spacing == Spacing::Scattered ||
        (spacing == Spacing::Reversed && (!isFastest || shape.size() == 1));
    geometry.strides[axis] = backwards ? -stride : stride;
    if (backwards)
      geometry.origin += stride * (length - 1);
  }

  // Wide enough for the first row past either end.
  int64_t band = alignUp(rowStride + kAlignment);
  geometry.origin += band + (spacing == Spacing::Odd ? 1 : 0);
  geometry.length = extent + 2 * band;
  return geometry;
}

} // namespace

std::vector<Placement> allPlacements() {
  using enum Spacing;
  std::vector<Placement> placements;
  for (Spacing spacing : {Dense, Aligned, Odd, Reversed, Scattered})
    for (bool channelMajor : {false, true})
      placements.push_back({spacing, channelMajor});
  return placements;
}

std::string toString(Placement placement) {
  constexpr const char *kNames[] = {"dense", "aligned", "odd", "reversed",
                                    "scattered"};
  return fmt::format("{} {}-major", kNames[static_cast<int>(placement.spacing)],
                     placement.channelMajor ? "channel" : "time");
}

GuardedArray::GuardedArray(Stream stream, const Tensor &like,
                           std::optional<size_t> timeAxis, Placement placement)
    : stream(stream), poison(isInteger(like.type) ? 0x7F : 0xFF) {
  auto [strides, origin, length] = layOut(like.shape, timeAxis, placement);
  hostMemory = Buffer(Device::cpu(), length * sizeOf(like.type));
  deviceMemory = Buffer(stream, hostMemory.bytes());
  onHost = hostMemory.view(like.type, like.shape, strides, origin);
  onDevice = deviceMemory.view(like.type, like.shape, strides, origin);
  std::ranges::fill(hostBytes(), poison);
  copy(hostMemory, deviceMemory);
}

std::span<unsigned char> GuardedArray::hostBytes() const {
  return {hostMemory.view(ElementType::U8, {}).data<unsigned char>(),
          hostMemory.bytes()};
}

void GuardedArray::copy(const Buffer &from, const Buffer &to) {
  Dims shape = {static_cast<int64_t>(from.bytes())};
  stream.copy(from.view(ElementType::U8, shape),
              to.view(ElementType::U8, shape));
}

void GuardedArray::fill(const Tensor &tensor) {
  store(tensor, onHost);
  copy(hostMemory, deviceMemory);
}

std::optional<std::string>
GuardedArray::checkAndReset(const Expected &expected) {
  copy(deviceMemory, hostMemory);
  stream.synchronize();
  std::optional<std::string> fault = findMismatch(onHost, expected);

  // Once the elements are poisoned, any other byte is a stray write.
  auto width = static_cast<int64_t>(sizeOf(onHost.type()));
  auto *origin = static_cast<unsigned char *>(onHost.address());
  forEachOffset(onHost, [&](int64_t offset) {
    std::memset(origin + offset * width, poison, width);
  });
  std::span<unsigned char> bytes = hostBytes();
  if (bytes[0] != poison ||
      std::memcmp(bytes.data(), bytes.data() + 1, bytes.size() - 1) != 0) {
    auto stray = std::ranges::find_if(
        bytes, [&](unsigned char byte) { return byte != poison; });
    fault = fmt::format(" has a write beside it, at offset {} with strides {}",
                        (&*stray - origin) / width, toString(onHost.strides()));
    std::ranges::fill(bytes, poison);
  }
  copy(hostMemory, deviceMemory);
  return fault;
}

} // namespace dspk::conformance
