#include "lib/cluster/Shares.h"

#include "dspk/Covariance.h"
#include "dspk/Reduce.h"
#include "lib/support/Arrange.h"
#include "mixture.dspk.h"

#include <bit>
#include <cmath>

namespace dspk::cluster::detail {

using dspk::detail::uploadReals;
using primitives::Reduction;

/// A variance is a difference of two moments, and loses digits if the origin is
/// far from the mean. The moments are summed again while the squared distance
/// is over this share of the second, up to so many times.
static constexpr double kFarOrigin = 0.9;
static constexpr int kMaxPasses = 3;
/// A chunk's points are read for every component, so they are to fit in a
/// cache. More tiles spread the cost of storing its sums, and round more.
static constexpr int64_t kChunkElements = 1 << 17, kMinChunk = 16,
                         kMaxChunk = 32;
/// The most sums that all chunks of a launch have, unless one has more. More
/// keep more threads busy, and take longer to clear and to add.
static constexpr int64_t kSumsPerWorker = 1 << 16;
/// From so many dimensions on, a component's products repay launches of their
/// own. Those take so many elements for each worker at a time.
static constexpr int64_t kManyDimensions = 80, kOffsetsPerWorker = 1 << 19;

Shares::Shares(Stream &stream, const Sample &points, int64_t components)
    : stream(stream), points(points), count(components),
      shares(stream, points.type(),
             {ceilDiv(points.count(), kTile), kTile * components}),
      likelihoods(stream, points.type(), {points.count()}),
      labels(stream, ElementType::I32, {points.count()}) {}

void Shares::setLabels(const View &given) {
  kernels::startShares(stream, given, shares, points.count(), 0);
}

void Shares::setRandom(uint64_t key) {
  kernels::startShares(stream, labels.view().slice(0, 0, 0), shares,
                       points.count(), std::bit_cast<int64_t>(key));
}

/// The factors as the kernels of densities take them.
static Array uploadFactors(Stream &stream, const Gaussians &mixture,
                           ElementType type) {
  int64_t size = mixture.dimensions;
  if (!mixture.hasMatrices()) {
    std::vector<double> scales(mixture.count * size);
    for (int64_t i = 0; i < std::ssize(scales); ++i)
      scales[i] =
          mixture
              .factors[mixture.type == CovarianceType::Diagonal ? i : i / size];
    return uploadReals(stream, scales, type, {mixture.count, size});
  }
  int64_t matrices = std::ssize(mixture.factors) / (size * size),
          quads = ceilDiv(size, kQuad);
  std::vector<double> packed(matrices * quads * kQuad * size);
  for (int64_t m = 0; m < matrices; ++m)
    for (int64_t row = 0; row < size; ++row)
      for (int64_t column = row; column < size; ++column)
        packed[((m * quads + column / kQuad) * size + row) * kQuad +
               column % kQuad] =
            mixture.factors[(m * size + row) * size + column];
  return uploadReals(stream, packed, type, {matrices, quads, kQuad * size});
}

double Shares::expect(std::string_view call, const Gaussians &mixture) {
  ElementType type = points.type();
  int64_t size = points.dimensions(), tiles = shares.view().shape()[0];
  Array means = uploadReals(stream, mixture.means, type, {count, size}),
        peaks = uploadReals(stream, mixture.logPeaks(), type, {count}),
        factors = uploadFactors(stream, mixture, type);
  int64_t step = rowsPerLaunch(
      stream.device(),
      kTile * count * size * (mixture.hasMatrices() ? size : 1), 1);
  for (int64_t begin = 0; begin < tiles; begin += step) {
    int64_t end = std::min(begin + step, tiles);
    (mixture.hasMatrices() ? kernels::fullDensities
                           : kernels::diagonalDensities)(
        stream, points.tiles.view().slice(0, begin, end), means, factors, peaks,
        shares.view().slice(0, begin, end));
  }
  kernels::sharePoints(stream, shares, likelihoods, labels);
  double mean =
      downloadReals(stream,
                    primitives::reduce(stream, Reduction::Mean, likelihoods))
          .front();
  checkTotal(stream, call, points.source, mean);
  return mean;
}

template <typename Kernel>
std::vector<double> Shares::sumChunks(Kernel kernel, const View &origins,
                                      Dims shape, int64_t threads) {
  Device device = stream.device();
  int64_t tiles = shares.view().shape()[0],
          sums = shape[1] * shape[2] * shape[3];
  int64_t chunk =
      std::min(std::clamp(kChunkElements / (kTile * points.dimensions()),
                          kMinChunk, kMaxChunk),
               ceilDiv(tiles * threads, dspk::detail::countLanes(device)));
  shape[0] = std::min(
      {ceilDiv(tiles, chunk),
       ceilDiv(kSumsPerWorker * dspk::detail::countWorkers(device), sums),
       rowsPerLaunch(device, kTile * chunk * sums, 1)});
  Array parts = zeros(stream, points.type(), shape);
  for (int64_t begin = 0; begin < tiles; begin += shape[0] * chunk) {
    int64_t end = std::min(begin + shape[0] * chunk, tiles);
    kernel(stream, points.tiles.view().slice(0, begin, end),
           shares.view().slice(0, begin, end), origins,
           parts.view().slice(0, 0, ceilDiv(end - begin, chunk)), chunk);
  }
  if (shape[0] > 1)
    parts = primitives::reduce(stream, Reduction::Sum,
                               parts.view().reshape({shape[0], sums}));
  return downloadReals(stream, parts);
}

std::vector<double> Shares::sumWideProducts(const View &origins) {
  int64_t size = points.dimensions(), tiles = shares.view().shape()[0];
  int64_t step =
      std::min(tiles, ceilDiv(kOffsetsPerWorker *
                                  dspk::detail::countWorkers(stream.device()),
                              kTile * size));
  Array offsets(stream, points.type(), {size, kTile * step}),
      all(stream, points.type(), {count, size, size});
  for (int64_t k = 0; k < count; ++k) {
    linalg::CovarianceAccumulator sums(stream, points.type(), size,
                                       linalg::Moment::Raw);
    for (int64_t begin = 0; begin < tiles; begin += step) {
      int64_t end = std::min(begin + step, tiles);
      View some = offsets.view().slice(1, 0, kTile * (end - begin));
      kernels::weighOffsets(stream, points.tiles.view().slice(0, begin, end),
                            shares.view()
                                .slice(0, begin, end)
                                .slice(1, kTile * k, kTile * (k + 1)),
                            origins.select(0, k), some);
      sums.add(some, 1);
    }
    // This divides by 1.
    stream.copy(sums.covariance(sums.count() - 1), all.view().select(0, k));
  }
  return downloadReals(stream, all);
}

Moments Shares::sumMoments(std::vector<double> origins, bool withProducts) {
  int64_t size = points.dimensions(), all = count * size;
  Moments moments;
  Array placed;
  for (int pass = 0; pass < kMaxPasses; ++pass) {
    if (points.type() == ElementType::F32)
      for (double &origin : origins)
        origin = static_cast<float>(origin);
    moments.origins = origins;
    placed = uploadReals(stream, origins, points.type(), {count, size});
    std::vector sums =
        sumChunks(kernels::addMoments, placed, {1, 3, count, size}, all);
    moments.zeroth.assign(sums.begin(), sums.begin() + all);
    moments.first.assign(sums.begin() + all, sums.end() - all);
    moments.second.assign(sums.end() - all, sums.end());
    bool isFar = false;
    for (int64_t i = 0; i < all; ++i) {
      double step =
          moments.zeroth[i] > 0 ? moments.first[i] / moments.zeroth[i] : 0;
      isFar |= step * moments.first[i] > kFarOrigin * moments.second[i];
      origins[i] += step;
    }
    if (!isFar)
      break;
  }
  if (withProducts && size >= kManyDimensions)
    moments.products = sumWideProducts(placed);
  else if (withProducts)
    moments.products =
        sumChunks(kernels::addProducts, placed, {1, count, size, size}, all);
  return moments;
}

Array Shares::probabilities() const {
  return deinterleave(stream, shares, points.count(), kTile);
}

} // namespace dspk::cluster::detail
