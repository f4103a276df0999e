// Convolution of any rank by overlap-save. A tile that spans an axis needs only
// enough zeros that what wraps around lands on outputs that are dropped.

#include "lib/signal/Convolution.h"

#include "convolve.dspk.h"
#include "dspk/Fft.h"
#include "lib/signal/Costs.h"
#include "lib/signal/Samples.h"
#include "lib/signal/Tiles.h"
#include "lib/support/Arrange.h"
#include "lib/support/Arrays.h"
#include "runtime/device/Geometry.h"

#include <cmath>
#include <ranges>

namespace dspk::signal::detail {
namespace {

using dspk::detail::complexType;
using dspk::detail::reinterpret;

/// A tile is at least so many times as long as the taps, whose reach is
/// transformed twice. More would waste less, and leave the cache sooner.
constexpr int64_t kLeastTileInTaps = 4;

/// What one transform costs for a real number: for each halving of its size,
/// and for each axis. And its launches for each axis.
constexpr double kHalvingCost = 3, kAxisCost = 25, kAxisLaunches = 2;

class Transforms {
public:
  explicit Transforms(const Convolution &whole);
  void run(Stream &stream) const;
  double estimate() const;

private:
  /// `array` with the transforms' lengths, or with those of the spectra.
  Dims shapeOf(const View &array, bool isSpectrum) const;
  Array transform(Stream &stream, const View &array) const;

  const Convolution &whole;
  /// Of the sums.
  ElementType type;
  Dims tile;
  /// From the slowest axis to the fastest.
  Dims axes, lengths;
};

Transforms::Transforms(const Convolution &whole)
    : whole(whole), type(isComplex(whole.y.type())
                             ? complexType(whole.taps.type())
                             : dspk::detail::realType(whole.taps.type())) {
  Dims least, padded = whole.paddedShape();
  for (size_t axis = 0; axis < padded.size(); ++axis)
    least.push_back(kLeastTileInTaps * (whole.reach(axis) - 1));
  tile = chooseTile(whole.y, least,
                    dspk::detail::workspaceBytes(whole.y.device()) /
                        dspk::detail::bytesOf(type, 4));
  Dims order = dspk::detail::axesByStride(whole.y.strides());
  for (int64_t axis : std::views::reverse(order)) {
    int64_t reach = whole.reach(axis);
    if (reach == 1)
      continue;
    bool spans = tile[axis] == whole.y.shape()[axis];
    int64_t length = fft::fastLength(spans ? std::max(padded[axis], reach)
                                           : tile[axis] + reach - 1);
    if (!spans)
      tile[axis] = length - reach + 1;
    axes.push_back(axis);
    lengths.push_back(length);
  }
}

Dims Transforms::shapeOf(const View &array, bool isSpectrum) const {
  Dims shape = array.shape();
  for (size_t i = 0; i < axes.size(); ++i)
    shape[axes[i]] = isSpectrum && !isComplex(type) && i + 1 == axes.size()
                         ? lengths[i] / 2 + 1
                         : lengths[i];
  return shape;
}

Array Transforms::transform(Stream &stream, const View &array) const {
  Array spectrum = dspk::detail::allocateLike(
      stream, whole.y, complexType(type), shapeOf(array, true));
  bool suits =
      array.type() == type || array.type() == dspk::detail::realType(type);
  Array converted = suits ? Array() : denseCopy(stream, array, type);
  View from = suits ? array : converted.view();
  if (axes.empty())
    arrange(stream, from, spectrum);
  else if (isComplex(type))
    fft::fftn(stream, from, spectrum, {axes, lengths});
  else
    fft::rfftn(stream, from, spectrum, {axes, lengths});
  return spectrum;
}

void Transforms::run(Stream &stream) const {
  auto flatten = [](const View &dense) {
    return reinterpret(dense, dense.type(), {dense.elementCount()}, {1});
  };
  Array response;
  forEachTile(whole.y, tile, [&](const Dims &first, const View &outputs) {
    Convolution part = whole.restrictTo(first, outputs);
    Array spectrum = transform(stream, part.x);
    const Dims &shape = spectrum.view().shape();
    if (whole.paired.any() || response.view().shape() != shape) {
      response = transform(stream, part.taps);
      if (response.view().shape() != shape) {
        Array all = dspk::detail::allocateLike(stream, whole.y,
                                               complexType(type), shape);
        arrange(stream, broadcast(response, shape), all);
        response = std::move(all);
      }
    }
    kernels::multiplySpectra(stream, flatten(response), flatten(spectrum));
    if (axes.empty())
      return arrange(stream,
                     isComplex(type) ? spectrum.view()
                                     : dspk::detail::realPart(spectrum),
                     outputs);

    Array sums = dspk::detail::allocateLike(stream, whole.y, type,
                                            shapeOf(part.x, false));
    if (isComplex(type))
      fft::ifftn(stream, spectrum, sums, {axes, lengths});
    else
      fft::irfftn(stream, spectrum, sums, {axes, lengths});
    View kept = sums;
    for (int64_t axis : axes) {
      int64_t skipped = part.reach(axis) - 1 - part.before[axis];
      kept = kept.slice(axis, skipped, skipped + outputs.shape()[axis]);
    }
    arrange(stream, kept, outputs);
  });
}

double Transforms::estimate() const {
  double tiles = 1;
  Dims shape = tile;
  for (size_t axis = 0; axis < tile.size(); ++axis)
    tiles *= static_cast<double>(ceilDiv(whole.y.shape()[axis], tile[axis]));
  for (size_t i = 0; i < axes.size(); ++i)
    shape[axes[i]] = lengths[i];
  auto count = static_cast<double>(axes.size());
  double numbers =
      static_cast<double>(productOf(shape)) * (isComplex(type) ? 2 : 1);
  double each =
      numbers *
          (kHalvingCost * std::log2(static_cast<double>(productOf(lengths))) +
           kAxisCost * count + kCopyCost) +
      kAxisLaunches * count * costOfLaunch(whole.y.device());
  return (2 * tiles + 1) * each;
}

} // namespace

void convolveByTransforms(Stream &stream, const Convolution &convolution) {
  Transforms(convolution).run(stream);
}

double estimateTransforms(const Convolution &convolution) {
  return Transforms(convolution).estimate();
}

} // namespace dspk::signal::detail
