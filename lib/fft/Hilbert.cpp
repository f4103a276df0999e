// The analytic signal is a circular convolution. If its length is slow to
// transform, the taps are laid out for a longer, fast one.

#include "dspk/Spectral.h"

#include "dspk/Fft.h"
#include "lib/fft/Circular.h"
#include "lib/fft/Transform.h"
#include "lib/signal/Channels.h"
#include "rows.dspk.h"

namespace dspk::signal {
namespace {

using namespace fft::detail;
using detail::Channels;

Channels::Result resultOf(const Channels &x, ElementType precision,
                          const HilbertOptions &options) {
  int64_t length = options.length.value_or(x.samples());
  checkLength("hilbert", length);
  return {complexType(precision), length};
}

/// The response that gives the analytic signal if `type` is complex, and
/// otherwise its imaginary part.
std::shared_ptr<const Tables> findResponse(Device device, ElementType type,
                                           int64_t length, int64_t padded) {
  return findTables(
      device, {"hilbert", type, {length, padded}}, [&](Stream &stream) {
        ElementType complex = complexType(type);
        Array ones =
            makeRoots(stream, complex, 1, length / 2 + 1, {.length = 1});
        Array weights(stream, complex, {1, 1, length}),
            pulse(stream, complex, {1, 1, length});
        kernels::analyticSpectrum(stream, ones.view().insertAxis(0), weights);
        transform(stream, weights, pulse, length, Direction::Inverse,
                  1 / static_cast<double>(length));

        View period = isComplex(type) ? pulse.view() : imaginaryPart(pulse);
        Array taps(stream, type, {1, 1, padded});
        arrange(stream, period, taps);
        if (padded > length)
          arrange(stream, period.slice(2, 1, length),
                  taps.view().slice(2, padded - length + 1, padded));
        Tables tables;
        tables.arrays.push_back(makeResponse(stream, taps, padded));
        return tables;
      });
}

} // namespace

void hilbert(Stream &stream, const View &x, const View &y,
             const HilbertOptions &options) {
  Channels input("hilbert", "x", x, options.axis);
  View output = input.matrixOf("y", y, resultOf(input, y.type(), options));
  checkInput("hilbert", x, Domain::Real, y.type());
  checkApart("hilbert", x, y);
  if (y.empty())
    return;

  Device device = stream.device();
  ElementType real = realType(y.type());
  int64_t length = output.shape()[0];
  int64_t padded = length % 2 == 0 && isSmooth(length)
                       ? length
                       : fft::fastLength(2 * length - 1);
  auto run = [&](const View &from, const View &to) {
    InputRows rows(stream, from, real);
    if (auto tiles = CircularTiles::choose(device, real, y.type(), padded,
                                           to.shape()[1]))
      return tiles->runOnRows(
          stream, rows,
          {findResponse(device, y.type(), length, padded)->arrays[0]}, to);
    Array turned = convolveRows(
        stream, rows, findResponse(device, real, length, padded)->arrays[0],
        real);
    writeRows(stream, to, hasDenseRows(to), [&](const View &analytic) {
      kernels::joinParts(stream, rows, turned, analytic);
    });
  };
  forEachBatch(
      device, cutRows(input.matrix().transpose().insertAxis(0), length),
      output.transpose().insertAxis(0), bytesOf(real, 3 * padded), run);
}

Array hilbert(Stream &stream, const View &x, const HilbertOptions &options) {
  Channels input("hilbert", "x", x, options.axis);
  Array y = input.allocate(stream, resultOf(input, x.type(), options));
  hilbert(stream, x, y, options);
  return y;
}

} // namespace dspk::signal
