// The copy goes by patches of two axes: that along which the destination lies
// in memory, and that along which the source does. Each patch stays in the
// cache while its lines are used.

#include "runtime/device/HostCopy.h"

#include "runtime/device/Geometry.h"
#include "runtime/drivers/cpu/ThreadPool.h"

#include <cstring>

namespace dspk::detail {
namespace {

/// The elements of a patch. More make starting it cheaper, and leave the cache.
constexpr int64_t kPatchElements = 1 << 14;
/// Its width where it is transposed: the lines of the source that are open at
/// once.
constexpr int64_t kTransposedWidth = 32;
/// Rows shorter than this are taken column by column.
constexpr int64_t kShortestRow = 8;

/// Steps are in bytes.
struct Axis {
  int64_t length = 1, fromStep = 0, toStep = 0, patch = 1;

  int64_t countPatches() const { return (length + patch - 1) / patch; }
};

struct Patches {
  const std::byte *from;
  std::byte *to;
  /// A patch's columns and rows, and then the other axes.
  std::array<Axis, kMaxRank> axes;
};

template <int64_t Bytes>
void copyPatch(const void *parameters, int64_t number, void *) {
  auto [from, to, axes] = *static_cast<const Patches *>(parameters);
  for (Axis &axis : axes) {
    int64_t count = axis.countPatches(), first = number % count * axis.patch;
    number /= count;
    from += first * axis.fromStep;
    to += first * axis.toStep;
    axis.length = std::min(axis.patch, axis.length - first);
  }
  bool isNarrow =
      axes[0].length < kShortestRow && axes[1].length > axes[0].length;
  const Axis inner = axes[isNarrow], outer = axes[!isNarrow];
  for (int64_t row = 0; row < outer.length;
       ++row, from += outer.fromStep, to += outer.toStep) {
    if (inner.fromStep == Bytes && inner.toStep == Bytes)
      std::memcpy(to, from, inner.length * Bytes);
    else
      for (int64_t i = 0; i < inner.length; ++i)
        std::memcpy(to + i * inner.toStep, from + i * inner.fromStep, Bytes);
  }
}

} // namespace

void copyOnHost(const View &source, const View &destination) {
  auto bytes = static_cast<int64_t>(sizeOf(source.type()));
  Patches patches{static_cast<const std::byte *>(source.address()),
                  static_cast<std::byte *>(destination.address())};
  auto &axes = patches.axes;
  size_t count = 0;
  for (int64_t index : axesByStride(destination.strides())) {
    Axis next{source.shape()[index], source.strides()[index] * bytes,
              destination.strides()[index] * bytes};
    Axis &last = axes[std::max<size_t>(count, 1) - 1];
    if (count > 0 && next.fromStep == last.fromStep * last.length &&
        next.toStep == last.toStep * last.length)
      last.length *= next.length;
    else if (next.length != 1)
      axes[count++] = next;
  }
  auto stepOf = [](const Axis &axis) { return std::abs(axis.fromStep); };
  if (count > 2)
    std::iter_swap(&axes[1], std::ranges::min_element(
                                 &axes[1], axes.data() + count, {}, stepOf));
  bool transposes =
      count > 1 && stepOf(axes[1]) < stepOf(axes[0]) && axes[1].fromStep != 0;
  axes[0].patch = std::min(
      axes[0].length, transposes ? std::max(kTransposedWidth,
                                            kPatchElements / 4 / axes[1].length)
                                 : kPatchElements);
  axes[1].patch = std::max<int64_t>(kPatchElements / axes[0].patch, 1);

  int64_t total = 1;
  for (const Axis &axis : axes)
    total *= axis.countPatches();
  cpu::runJob({bytes == 1   ? copyPatch<1>
               : bytes == 2 ? copyPatch<2>
               : bytes == 4 ? copyPatch<4>
               : bytes == 8 ? copyPatch<8>
                            : copyPatch<16>,
               &patches, total});
}

} // namespace dspk::detail
