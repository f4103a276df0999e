#include "dspk/Verify.h"

#include "runtime/device/Geometry.h"

#include <numeric>

namespace dspk::verify {

// A multiple of so many elements satisfies any variant's alignment. A copy
// keeps its address modulo so many bytes, and its strides modulo so many
// elements. More keeps rarer alignments, and pads more.
static constexpr int64_t kModulus = 64;

/// The elements by which a band is wider than a row: more than a vector.
static constexpr int64_t kBand = 128;

static int64_t roundUp(int64_t count, int64_t step) {
  return (count + step - 1) / step * step;
}

static std::vector<size_t> fastestFirst(size_t rank,
                                        const Placement &placement) {
  std::vector<size_t> axes(rank);
  std::iota(axes.rbegin(), axes.rend(), 0);
  auto promote = [&](size_t axis) {
    std::erase(axes, axis);
    axes.insert(axes.begin(), axis);
  };
  for (size_t i = placement.fastestAxes.size(); i-- > 0;)
    promote(placement.fastestAxes[i]);
  if (placement.unitAxis)
    promote(*placement.unitAxis);
  return axes;
}

/// The stride between rows that each cover `extent` elements.
static int64_t strideOfRows(int64_t extent, const Placement &placement) {
  int64_t spaced = placement.spacing == Spacing::Dense ? extent
                   : placement.spacing == Spacing::Aligned
                       ? roundUp(extent + 1, kModulus)
                       : (extent + 1) | 1;
  return roundUp(spaced, placement.alignment);
}

Layout layOut(const Dims &shape, const Placement &placement) {
  using enum Spacing;
  Spacing spacing = placement.spacing;
  std::vector<size_t> axes = fastestFirst(shape.size(), placement);

  Layout layout{shape, shape};
  int64_t extent = spacing == Scattered && !placement.unitAxis ? 3 : 1;
  int64_t stride = 1;
  for (size_t axis : axes) {
    bool isFastest = axis == axes.front();
    int64_t length = std::max<int64_t>(shape[axis], 1);
    stride = isFastest ? extent : strideOfRows(extent, placement);
    extent = stride * length;

    bool backwards =
        axis != placement.unitAxis &&
        (spacing == Scattered ||
         (spacing == Reversed && (!isFastest || shape.size() == 1)));
    layout.strides[axis] = backwards ? -stride : stride;
    if (backwards)
      layout.origin += stride * (length - 1);
  }

  int64_t band =
      roundUp(stride + kBand, std::lcm(kModulus, placement.alignment));
  int64_t lead = roundUp(layout.origin, placement.alignment) - layout.origin;
  if (spacing == Odd || spacing == Scattered)
    lead += placement.alignment;
  layout.origin += band + lead;
  layout.length = band + lead + extent + band;
  return layout;
}

Layout layOutLike(const View &model, const Dims &shape) {
  Dims strides = model.strides();
  int64_t covered = 1;
  for (int64_t axis : detail::axesByStride(model.strides())) {
    int64_t stride = std::abs(strides[axis]);
    if (stride == 0 || shape[axis] <= 1)
      continue;
    int64_t least = stride == 1 ? covered : std::max<int64_t>(covered, 2);
    stride = least + ((stride - least) & (kModulus - 1));
    strides[axis] = strides[axis] < 0 ? -stride : stride;
    covered = stride * shape[axis];
  }

  int64_t elementBytes = sizeOf(model.type());
  detail::Extent extent = detail::extentOf(shape, strides);
  int64_t lead = (detail::addressOf(model) + extent.begin * elementBytes) %
                 kModulus / elementBytes;
  return {shape, strides, lead - extent.begin, lead + extent.size()};
}

} // namespace dspk::verify
