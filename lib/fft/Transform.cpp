// A transform takes the first of these ways that suits it: as columns; in three
// fixed passes; in one tile; as a convolution in one tile; and otherwise as
// several kernels, on batches that stay in the cache.

#include "lib/fft/Transform.h"

#include "dspk/Fft.h"
#include "lib/fft/Circular.h"
#include "lib/fft/Spectra.h"
#include "lib/fft/ThreePasses.h"
#include "rows.dspk.h"
#include "runtime/device/Geometry.h"
#include "runtime/support/Diagnostics.h"
#include "spectra.dspk.h"

namespace dspk::fft::detail {
namespace {

/// Far beyond any memory, and far from making a count of bytes overflow.
constexpr int64_t kLongest = int64_t{1} << 48;
/// Fewer columns than this fill too little of a tile, and are made rows.
constexpr int64_t kFewestColumns = kWide / 2;
/// So are those that would need several trips, in tiles that have so many times
/// as much room as they fill.
constexpr double kMostWasteInTrips = 1.35;

bool areColumns(const View &array) {
  return array.shape()[1] >= kFewestColumns && array.strides()[1] == 1;
}

/// Whether tiles take the rows where they lie. A tile holds rows of one batch
/// only, so batches of a few are better joined in a copy.
bool fillTiles(const View &x, const View &y) {
  return hasDenseRows(x) && hasDenseRows(y) &&
         (x.shape()[0] == 1 || x.shape()[1] >= kFewestColumns ||
          x.device().info().vectorLanes == 1);
}

/// Bluestein's chirp, and the spectrum of its conjugate between -length and
/// `bins`. Bin k is chirp[k] times the convolution of x chirp with that
/// conjugate.
std::shared_ptr<const Tables> findChirp(Device device, ElementType type,
                                        int64_t length, int64_t bins,
                                        int64_t padded) {
  return findTables(
      device, {"chirp", type, {length, bins, padded}}, [&](Stream &stream) {
        Array taps(stream, type, {1, 1, padded}), chirp(stream, type, {length});
        kernels::chirp(stream, chirp, length, length, -1);
        kernels::chirp(stream, taps.view().reshape({padded}), length, bins, 1);
        Tables tables;
        tables.arrays.push_back(std::move(chirp));
        tables.arrays.push_back(makeResponse(stream, taps, padded));
        return tables;
      });
}

class Transformer {
public:
  Transformer(Stream &stream, ElementType type, int64_t length,
              Direction direction, double scale)
      : stream(stream), device(stream.device()), type(type), length(length),
        direction(direction), scale(scale) {}

  void run(const View &x, const View &y) const;

private:
  bool suitsColumns(int64_t count) const;
  void runRows(const View &x, const View &y) const;
  bool tryChirpTile(const View &x, const View &y) const;
  void runPaired(const View &x, const View &y) const;
  void runChirp(const View &x, const View &y) const;
  void inBatches(const View &x, const View &y, int64_t points,
                 const RowWork &work) const {
    forEachBatch(device, x, y, bytesOf(type, 2 * points), work);
  }

  Stream &stream;
  Device device;
  ElementType type;
  int64_t length;
  Direction direction;
  double scale;
};

bool Transformer::suitsColumns(int64_t count) const {
  bool fillsTiles = static_cast<double>(ceilDiv(count, kWide) * kWide) <=
                    kMostWasteInTrips * static_cast<double>(count);
  return isSmooth(length) &&
         (fillsTiles || Tile::fits(device, type, length, kWide));
}

void Transformer::run(const View &x, const View &y) const {
  if (x.type() == type && x.shape() == y.shape() && areColumns(x) &&
      areColumns(y) && suitsColumns(x.shape()[1]))
    return transformColumns(stream, x, y, direction, scale);
  if (fillTiles(x, y) && !isInteger(x.type()) &&
      !mayOverlap(asFrames(x).signals, y))
    return runRows(x, y);
  forEachMatrix(
      stream, x, y,
      {sampleType(x, type), lengthOfRows(x), bytesOf(type, 2 * length)},
      [&](const View &from, const View &to) {
        View rows = from.insertAxis(0);
        writeRows(stream, to.insertAxis(0),
                  !mayOverlap(asFrames(rows).signals, to),
                  [&](const View &bins) { runRows(rows, bins); });
      });
}

void Transformer::runRows(const View &x, const View &y) const {
  bool isReal = !isComplex(x.type());
  if (tryThreePasses(stream, x, y, length, direction, scale))
    return;
  if (auto tiles =
          SpectrumTiles::choose(device, x.type(), length, x.shape()[1]))
    return tiles->writeBins(stream, {asFrames(x)}, y, direction, scale);
  if (!isSmooth(length) && tryChirpTile(x, y))
    return;
  inBatches(x, y, length, [&](const View &from, const View &to) {
    if (isReal && length % 2 == 0)
      return runPaired(from, to);
    if (!isSmooth(length))
      return runChirp(InputRows(stream, from, type), to);
    InputRows rows(stream, from, type, length);
    if (auto tiles = SpectrumTiles::choose(device, type, length, to.shape()[1]))
      return tiles->writeBins(stream, {asFrames(rows)}, to, direction, scale);
    if (to.shape()[2] == length)
      return transformInTrips(stream, rows, to, direction, scale);
    Array all(stream, type, rows.view().shape());
    transformInTrips(stream, rows, all, direction, scale);
    arrange(stream, all, to);
  });
}

bool Transformer::tryChirpTile(const View &x, const View &y) const {
  int64_t bins = y.shape()[2], padded = fastLength(length + bins - 1);
  auto tiles =
      CircularTiles::choose(device, x.type(), type, padded, x.shape()[1]);
  if (!tiles)
    return false;
  std::shared_ptr chirp = findChirp(device, type, length, bins, padded);
  tiles->runOnRows(stream, x,
                   {chirp->arrays[1], chirp->arrays[0], direction, scale}, y);
  return true;
}

void Transformer::runPaired(const View &x, const View &y) const {
  int64_t half = length / 2;
  Array spectra(stream, type, {x.shape()[0], x.shape()[1], half});
  transform(stream, PairedRows(stream, x, type, length), spectra, half,
            Direction::Forward, scale / 2);
  kernels::splitSpectrum(
      stream, spectra,
      findUntanglingRoots(device, type, length, half)->arrays[0],
      cutRows(y, half + 1), signOf(direction));
  if (y.shape()[2] > half + 1)
    kernels::mirrorBins(stream, y.slice(2, 1, half),
                        y.slice(2, half + 1, length));
}

void Transformer::runChirp(const View &x, const View &y) const {
  int64_t bins = y.shape()[2], padded = fastLength(length + bins - 1);
  std::shared_ptr chirp = findChirp(device, type, length, bins, padded);
  Array rows(stream, type, {x.shape()[0], x.shape()[1], padded});
  View factors = chirp->arrays[0].view().insertAxis(0, x.shape()[0]);
  kernels::multiplyRows(stream, x, factors, rows, signOf(direction), 1, 1);
  kernels::multiplyRows(stream,
                        convolveRows(stream, rows, chirp->arrays[1], type),
                        factors, y, 1, signOf(direction), scale);
}

} // namespace

void checkLength(std::string_view call, int64_t length) {
  if (length < 1 || length > kLongest)
    reject("{}: cannot transform {} points", call, length);
}

std::shared_ptr<const Tables> findUntanglingRoots(Device device,
                                                  ElementType type,
                                                  int64_t length,
                                                  int64_t count) {
  return findTables(device, {"untangling", complexType(type), {length, count}},
                    [&](Stream &stream) {
                      Tables tables;
                      tables.arrays.push_back(
                          makeRoots(stream, complexType(type), 1, count,
                                    {2 * length, 2, 0, length / 2}));
                      return tables;
                    });
}

void transform(Stream &stream, const View &x, const View &y, int64_t length,
               Direction direction, double scale) {
  if (!y.empty())
    Transformer(stream, y.type(), length, direction, scale)
        .run(cutRows(x, length), y);
}

void transformToReal(Stream &stream, const View &x, const View &y,
                     double scale) {
  Device device = stream.device();
  ElementType type = complexType(y.type());
  int64_t length = y.shape()[2], half = length / 2;
  auto chooseTile = [&](const View &rows) {
    return length % 2 == 0 ? Tile::chooseWidth(device, type, half,
                                               rows.shape()[1], kRealTripCost)
                           : std::nullopt;
  };
  auto runRows = [&](const View &bins, const View &to) {
    if (std::optional width = chooseTile(to)) {
      Tile tile(device, type, half, *width);
      return kernels::realRows(
          stream, bins, tile.passes(), tile.spots(), tile.twiddles(),
          findUntanglingRoots(device, type, length, length)->arrays[0], to,
          half, *width, tile.room(), scale);
    }
    Array spectra(
        stream, type,
        {to.shape()[0], to.shape()[1], length % 2 == 0 ? half : length});
    if (length % 2 != 0) {
      Array analytic(stream, type, to.shape());
      kernels::analyticSpectrum(stream, bins, spectra);
      transform(stream, spectra, analytic, length, Direction::Inverse, scale);
      return arrange(stream, realPart(analytic), to);
    }
    kernels::joinSpectrum(
        stream, bins,
        findUntanglingRoots(device, type, length, half)->arrays[0], spectra);
    writeRows(stream, to, isPairable(to), [&](const View &rows) {
      transform(stream, spectra, asPairs(rows), half, Direction::Inverse,
                scale);
    });
  };
  View bins = cutRows(x, half + 1);
  if (y.empty())
    return;
  if (fillTiles(bins, y) && chooseTile(y))
    return runRows(bins, y);
  forEachMatrix(stream, bins, y,
                {type, lengthOfRows(bins), bytesOf(type, 2 * length)},
                [&](const View &from, const View &to) {
                  runRows(from.insertAxis(0), to.insertAxis(0));
                });
}

} // namespace dspk::fft::detail
