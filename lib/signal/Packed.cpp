// Direct convolution, tile by tile. A tile's samples are copied with zeros
// after each of their rows, which also serve as the zeros before the next. The
// copy is then filtered as one row, and what comes out between rows is dropped.

#include "lib/signal/Convolution.h"

#include "convolve.dspk.h"
#include "lib/signal/Costs.h"
#include "lib/signal/Samples.h"
#include "lib/signal/Tiles.h"
#include "runtime/device/Geometry.h"

#include <utility>

namespace dspk::signal::detail {
namespace {

using dspk::detail::asParts;
using dspk::detail::realType;
using dspk::detail::reinterpret;

/// A tile is at least so many times as long as the taps, whose reach is copied
/// twice. More would copy less, and leave the cache sooner.
constexpr int64_t kLeastTileInTaps = 8;

/// With real taps, the parts of complex samples are one more axis.
Convolution withPartsApart(const Convolution &whole) {
  if (isComplex(whole.taps.type()) || !isComplex(whole.y.type()))
    return whole;
  Dims before = whole.before;
  before.push_back(0);
  return {asParts(whole.x), whole.taps.insertAxis(whole.taps.rank()),
          asParts(whole.y), before};
}

/// How the copies lie in memory.
class Packing {
public:
  explicit Packing(const Convolution &whole) {
    std::ranges::copy(dspk::detail::axesByStride(whole.y.strides()),
                      std::back_inserter(order));
    const View &taps = whole.taps;
    int64_t count = taps.elementCount();
    // The fastest axis that has all the taps, and the fastest of several
    // outputs.
    auto along = std::ranges::find(
        order, count, [&](int64_t axis) { return taps.shape()[axis]; });
    auto fastest = std::ranges::find_if(
        order, [&](int64_t axis) { return whole.y.shape()[axis] > 1; });
    // Sharing loads may repay taking the channels apart.
    bool repays = (kUnsharedProduct - 1) * static_cast<double>(count) >
                  2 * (kShuffleCost - kCopyCost);
    slides = along != order.end() && taps.type() == realType(taps.type()) &&
             (along <= fastest || repays);
    shuffles = slides && along > fastest;
    if (slides)
      std::rotate(order.begin(), along, along + 1);

    Dims least;
    for (int64_t length : taps.shape())
      least.push_back(kLeastTileInTaps * (length - 1));
    tile = chooseTile(whole.y, least,
                      dspk::detail::workspaceBytes(whole.y.device()) /
                          dspk::detail::bytesOf(taps.type(), 4));
  }

  Dims stridesOf(const Dims &shape) const {
    Dims strides = shape;
    int64_t stride = 1;
    for (int64_t axis : order)
      strides[axis] = std::exchange(stride, stride * shape[axis]);
    return strides;
  }

  Dims tile;
  /// Whether the taps lie along the row, and whether `y` has another order.
  bool slides, shuffles;

private:
  /// From the fastest axis.
  std::vector<int64_t> order;
};

/// From the first of `shape` in the row to its last.
int64_t spanOf(const Dims &shape, const Dims &strides) {
  int64_t span = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    span += (shape[axis] - 1) * strides[axis];
  return span;
}

void convolveFlat(Stream &stream, const View &x, const View &taps,
                  const Dims &strides, const View &y, int64_t before) {
  Dims shape = repeated(kMostDirectAxes, 1), steps = shape;
  size_t next = kMostDirectAxes;
  for (size_t axis = taps.rank(); axis-- > 0;)
    if (taps.shape()[axis] > 1) {
      shape[--next] = taps.shape()[axis];
      steps[next] = strides[axis];
    }
  (isInteger(taps.type())   ? kernels::convolveIntegers
   : isComplex(taps.type()) ? kernels::convolveComplex
                            : kernels::convolveReals)(
      stream, x, taps.reshape(shape), y, before, steps[0], steps[1], steps[2]);
}

void convolveTile(Stream &stream, const Convolution &part,
                  const Packing &packing) {
  ElementType type = part.taps.type();
  Dims shape = part.paddedShape(), strides = packing.stridesOf(shape);
  int64_t samples = productOf(shape), outputs = spanOf(part.y.shape(), strides);
  int64_t before = 0, count = part.taps.elementCount();
  for (size_t axis = 0; axis < shape.size(); ++axis)
    before += part.before[axis] * strides[axis];

  Array from(stream, type, {samples}), to(stream, type, {outputs});
  copyNumbers(stream, part.x, reinterpret(from, type, shape, strides));
  if (packing.slides)
    kernels::convolveRow(stream, from, part.taps.reshape({count}), to, before);
  else
    convolveFlat(stream, from, part.taps, strides, to, before);
  copyNumbers(stream, reinterpret(to, type, part.y.shape(), strides), part.y);
}

} // namespace

void convolvePacked(Stream &stream, const Convolution &convolution) {
  Convolution whole = withPartsApart(convolution);
  Packing packing(whole);
  forEachTile(whole.y, packing.tile, [&](const Dims &first, const View &part) {
    convolveTile(stream, whole.restrictTo(first, part), packing);
  });
}

double estimatePacked(const Convolution &convolution) {
  Convolution whole = withPartsApart(convolution);
  Packing packing(whole);
  View part =
      reinterpret(whole.y, whole.y.type(), packing.tile, whole.y.strides());
  Dims shape = whole.restrictTo(repeated(part.rank(), 0), part).paddedShape();
  auto outputs =
      static_cast<double>(spanOf(packing.tile, packing.stridesOf(shape)));
  double parts = isComplex(whole.taps.type()) ? 2 : 1;
  double products = std::max(outputs, countBusyOutputs(part.device())) * parts *
                    countNumbers(whole.taps) *
                    (packing.slides ? 1 : kUnsharedProduct);
  double copies =
      (static_cast<double>(productOf(shape)) * parts + countNumbers(part)) *
      (packing.shuffles ? kShuffleCost : kCopyCost);
  return (products + copies + 3 * costOfLaunch(part.device())) *
         countNumbers(whole.y) / countNumbers(part);
}

} // namespace dspk::signal::detail
