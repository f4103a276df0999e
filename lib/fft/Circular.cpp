#include "lib/fft/Circular.h"

#include "circular.dspk.h"
#include "lib/fft/Transform.h"
#include "rows.dspk.h"

namespace dspk::fft::detail {

/// How many times as long as full tiles convolveRows() takes.
static constexpr double kTripCost = 2.7;

static View forEachSignal(const View &response, int64_t count) {
  return response.shape()[0] == count
             ? response
             : response.select(0, 0).insertAxis(0, count);
}

Array makeResponse(Stream &stream, const View &taps, int64_t length) {
  Array response(stream, complexType(taps.type()), {taps.shape()[1], length});
  transform(stream, taps, response.view().insertAxis(0), length,
            Direction::Forward, 1 / static_cast<double>(length));
  return response;
}

Array convolveRows(Stream &stream, const View &rows, const View &response,
                   ElementType type) {
  int64_t length = response.shape()[1], batch = rows.shape()[0];
  bool isReal = !isComplex(type);
  Dims shape = {batch, rows.shape()[1], isReal ? length / 2 : length};
  Array spectra(stream, response.type(), shape),
      products(stream, response.type(), shape);
  if (isReal) {
    transform(stream, PairedRows(stream, rows, type, length), spectra,
              shape[2]);
    kernels::multiplyPairs(
        stream, spectra, cutRows(forEachSignal(response, batch), shape[2] + 1),
        findUntanglingRoots(stream.device(), type, length, shape[2])->arrays[0],
        products);
  } else {
    transform(stream, rows, spectra, length);
    kernels::multiplyRows(stream, spectra, forEachSignal(response, batch),
                          products, 1, 1, 1);
  }
  spectra = Array();
  Array result(stream, type, {batch, shape[1], length});
  transform(stream, products, isReal ? asPairs(result) : result.view(),
            shape[2], Direction::Inverse);
  return result;
}

std::optional<CircularTiles>
CircularTiles::choose(Device device, ElementType from, ElementType to,
                      int64_t length, int64_t count) {
  int64_t transforms = isComplex(to) ? count : ceilDiv(count, 2);
  if (std::optional width =
          Tile::chooseWidth(device, from, length, transforms, kTripCost))
    return CircularTiles(device, from, length, *width);
  return std::nullopt;
}

void CircularTiles::run(Stream &stream, const Frames &frames,
                        const Filter &filter, int64_t skip, int64_t kept,
                        const View &y) const {
  (isComplex(frames.signals.type()) ? kernels::circularComplex
   : isComplex(y.type())            ? kernels::circularMixed
                                    : kernels::circularReal)(
      stream, frames.signals, forEachSignal(filter.response, y.shape()[0]),
      filter.chirp ? *filter.chirp
                   : absent(stream.device(), filter.response.type(), {0}),
      tile.passesBothWays(), tile.spots(), tile.twiddles(), y, width,
      tile.room(), frames.width, frames.first, frames.hop, kept, skip,
      signOf(filter.direction), filter.scale);
}

void CircularTiles::runOnRows(Stream &stream, const View &x,
                              const Filter &filter, const View &y) const {
  int64_t count = y.shape()[1], kept = y.shape()[2];
  writeRows(stream, y, count == 1 || y.strides()[1] == kept,
            [&](const View &rows) {
              run(stream, asFrames(x), filter, 0, kept,
                  reinterpret(rows, y.type(), {y.shape()[0], count * kept},
                              {rows.strides()[0], 1}));
            });
}

} // namespace dspk::fft::detail
