// Filters that multiply the spectrum of a whole signal.

#include "dspk/Fir.h"
#include "dspk/Spectral.h"

#include "lib/fft/Transform.h"
#include "lib/signal/Channels.h"
#include "lib/signal/Precision.h"
#include "rows.dspk.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::signal {
namespace {

using namespace fft::detail;
using detail::Channels;
using dspk::detail::reject;

/// The cost of overlap-save grows with the taps, and beyond this many passes
/// that of transforming the whole signal.
constexpr int64_t kMostTapsInBlocks = 1 << 16;

Channels::Result hilbertResult(const Channels &x, ElementType precision,
                               const HilbertOptions &options) {
  int64_t length = options.length.value_or(x.samples());
  checkLength("hilbert", length);
  return {complexType(precision), length};
}

/// As [1 or C, K].
View rowsOfTaps(const Channels &x, const View &taps, size_t axis) {
  Channels filters("convolve", "taps", taps, taps.rank() == 1 ? 0 : axis);
  if (filters.samples() == 0 ||
      (filters.count() != 1 && filters.count() != x.count()))
    reject("convolve: 'taps' has shape {}, but must have at least one tap, for "
           "all channels or for each of the {}",
           toString(taps.shape()), x.count());
  if (isInteger(taps.type()))
    reject("convolve: 'taps' is {}, but must be f32, f64, c64 or c128",
           toString(taps.type()));
  return filters.matrix().transpose();
}

Channels::Result convolveResult(const Channels &x, const View &tapRows,
                                Mode mode) {
  ElementType type = isComplex(x.matrix().type()) ? complexType(tapRows.type())
                                                  : tapRows.type();
  checkInput("convolve", x.matrix(), Domain::Either, type);
  return {type, firLength(x.samples(), tapRows.shape()[1], mode)};
}

/// The outputs of the full convolution that precede those of `mode`.
int64_t countSkipped(int64_t samples, int64_t taps, Mode mode) {
  if (mode == Mode::Valid)
    return std::min(samples, taps) - 1;
  return mode == Mode::Same ? (taps - 1) / 2 : 0;
}

/// Circular convolution, of real or complex rows.
class Circle {
public:
  Circle(Stream &stream, ElementType type, int64_t length)
      : stream(stream), type(type), length(length) {
    if (isComplex(type))
      whole.emplace(stream, type, length);
    else
      half.emplace(stream, type, length);
  }

  Array spectraOf(const View &rows) const {
    Array spectra(stream, complexType(type),
                  {rows.shape()[0], whole ? length : length / 2 + 1});
    if (whole)
      whole->run(rows, spectra, Direction::Forward);
    else if (half)
      half->forward(rows, spectra);
    return spectra;
  }

  Array filter(const View &rows, const View &responses) const {
    Array products(stream, responses.type(), responses.shape());
    kernels::multiplyRows(stream, spectraOf(rows), responses, products, 1, 1);
    Array result(stream, type, {rows.shape()[0], length});
    double scale = 1 / static_cast<double>(length);
    if (whole)
      whole->run(products, result, Direction::Inverse, scale);
    else if (half)
      half->inverse(products, result, scale);
    return result;
  }

private:
  Stream &stream;
  ElementType type;
  int64_t length;
  std::optional<Transform> whole;
  std::optional<RealTransform> half;
};

void convolveWhole(Stream &stream, const View &x, const View &taps,
                   const View &y, Mode mode) {
  int64_t samples = x.shape()[1], count = taps.shape()[1];
  int64_t first = countSkipped(samples, count, mode);
  int64_t last = first + y.shape()[1];
  // What wraps around may land on the outputs that are skipped.
  int64_t length = fastLength(std::max(last, samples + count - 1 - first));
  Circle circle(stream, y.type(), length);
  bool isShared = taps.shape()[0] == 1;
  Array responses = isShared ? circle.spectraOf(taps) : Array();

  auto runBatch = [&](int64_t begin, int64_t end) {
    if (!isShared)
      responses = circle.spectraOf(taps.slice(0, begin, end));
    Array rows = circle.filter(
        x.slice(0, begin, end),
        isShared ? responses.view().select(0, 0).insertAxis(0, end - begin)
                 : responses.view());
    pad(stream, rows.view().slice(1, first, last), y.slice(0, begin, end));
  };
  forEachBatch(stream.device(), x.shape()[0],
               std::max(fewestRows(x), fewestRows(y)),
               bytesOf(y.type(), 2 * length), runBatch);
}

} // namespace

void hilbert(Stream &stream, const View &x, const View &y,
             const HilbertOptions &options) {
  Channels input("hilbert", "x", x, options.axis);
  View output = input.matrixOf("y", y, hilbertResult(input, y.type(), options));
  checkInput("hilbert", x, Domain::Real, y.type());
  checkApart("hilbert", x, y);

  int64_t length = output.shape()[0];
  RealTransform forward(stream, y.type(), length);
  Transform inverse(stream, y.type(), length);
  auto runBatch = [&](const View &from, const View &to) {
    Array bins(stream, y.type(), {to.shape()[0], length / 2 + 1});
    Array spectra(stream, y.type(), to.shape());
    forward.forward(from, bins);
    kernels::analyticSpectrum(stream, bins, spectra);
    inverse.run(spectra, to, Direction::Inverse,
                1 / static_cast<double>(length));
  };
  forEachBatch(stream.device(), input.matrix().transpose(), output.transpose(),
               bytesOf(y.type(), 2 * length), runBatch);
}

Array hilbert(Stream &stream, const View &x, const HilbertOptions &options) {
  Channels input("hilbert", "x", x, options.axis);
  Array y = input.allocate(stream, hilbertResult(input, x.type(), options));
  hilbert(stream, x, y, options);
  return y;
}

void convolve(Stream &stream, const View &x, const View &taps, const View &y,
              const ConvolveOptions &options) {
  Channels input("convolve", "x", x, options.axis);
  View rows = rowsOfTaps(input, taps, options.axis);
  View output =
      input.matrixOf("y", y, convolveResult(input, rows, options.mode));
  checkApart("convolve", x, y);
  checkApart("convolve", taps, y);
  if (y.empty())
    return;
  if (!isComplex(y.type()) && rows.shape()[0] == 1 &&
      rows.shape()[1] <= kMostTapsInBlocks)
    return fir(stream, input.matrix(), rows.select(0, 0), output,
               {.mode = options.mode, .method = FirMethod::Auto});

  auto run = [&](const View &from, const View &to) {
    convolveWhole(stream, from.transpose(),
                  detail::WithPrecision(stream, rows, to.type()),
                  to.transpose(), options.mode);
  };
  if (realType(y.type()) == ElementType::F32 &&
      detail::convolutionCancels(stream, input.matrix(), rows, options.mode,
                                 /*isDirect=*/false))
    detail::computeInDouble(stream, input.matrix(), output, run);
  else
    run(input.matrix(), output);
}

Array convolve(Stream &stream, const View &x, const View &taps,
               const ConvolveOptions &options) {
  Channels input("convolve", "x", x, options.axis);
  View rows = rowsOfTaps(input, taps, options.axis);
  Array y = input.allocate(stream, convolveResult(input, rows, options.mode));
  convolve(stream, x, taps, y, options);
  return y;
}

} // namespace dspk::signal
