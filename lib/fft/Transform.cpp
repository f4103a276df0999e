#include "lib/fft/Transform.h"

#include "fft.dspk.h"
#include "lib/fft/Twiddles.h"
#include "lib/support/Arrays.h"
#include "passes.dspk.h"
#include "rows.dspk.h"
#include "runtime/support/Diagnostics.h"

#include <bit>

namespace dspk::fft::detail {
namespace {

/// Those of stockham_pass. Large ones come first, since a pass is slow until
/// those before it have made many interleaved transforms.
constexpr int64_t kRadices[] = {16, 7, 5, 4, 3, 2};

/// Far beyond any memory, and far from making a count of bytes overflow.
constexpr int64_t kLongest = int64_t{1} << 48;

/// None if the length has another factor.
std::vector<int64_t> factorize(int64_t length) {
  std::vector<int64_t> radices;
  for (int64_t radix : kRadices)
    for (; length % radix == 0; length /= radix)
      radices.push_back(radix);
  return length == 1 ? radices : std::vector<int64_t>();
}

Array makeRoots(Stream &stream, ElementType type, int64_t count,
                int64_t length) {
  Array roots(stream, type, {count});
  kernels::rootsOfUnity(stream, roots, length);
  return roots;
}

} // namespace

using dspk::detail::splitAxis;

void checkLength(std::string_view call, int64_t length) {
  if (length < 1 || length > kLongest)
    dspk::detail::reject("{}: cannot transform {} points", call, length);
}

int64_t fastLength(int64_t least) {
  return static_cast<int64_t>(
      std::bit_ceil(static_cast<uint64_t>(std::max<int64_t>(least, 2))));
}

Transform::Transform(Stream &stream, ElementType type, int64_t length)
    : stream(stream), type(complexType(type)), length(length),
      radices(factorize(length)) {
  Device device = stream.device();
  if (fitsScratch(kernels::fftKernel(), device, realType(type), length)) {
    twiddles = &twiddlesFor(device, realType(type), length);
  } else if (!radices.empty()) {
    roots = makeRoots(stream, this->type, length, length);
  } else {
    int64_t padded = fastLength(2 * length - 1);
    longer = std::make_unique<Transform>(stream, type, padded);
    chirp = Array(stream, this->type, {padded});
    chirpSpectrum = Array(stream, this->type, {padded});
    kernels::chirp(stream, chirp, length);
    longer->run(chirp.view().insertAxis(0), chirpSpectrum.view().insertAxis(0),
                Direction::Forward, 1 / static_cast<double>(padded));
  }
}

void Transform::run(const View &x, const View &y, Direction direction,
                    double scale) const {
  double sign = static_cast<int>(direction);
  bool isReady = x.type() == type && x.shape() == y.shape();
  if (length == 1 && scale == 1)
    return pad(stream, x, y);
  if (twiddles && isReady && hasDenseRows(x) && hasDenseRows(y))
    return runRows(x, y, sign, scale);

  // Passes take columns as they lie, as so many interleaved transforms.
  bool inColumns = !radices.empty() && !twiddles && isReady &&
                   x.strides()[0] == 1 && y.strides()[0] == 1;
  auto runBatch = [&](const View &from, const View &to) {
    if (inColumns)
      return runPasses(from.transpose().insertAxis(0),
                       to.transpose().insertAxis(0), sign, scale);
    InputRows input(stream, from, type, length);
    writeRows(stream, to,
              [&](const View &rows) { runRows(input, rows, sign, scale); });
  };
  forEachBatch(stream.device(), x, y,
               bytesOf(type, 2 * (longer ? longer->length : length)), runBatch);
}

void Transform::runRows(const View &x, const View &y, double sign,
                        double scale) const {
  if (twiddles)
    kernels::fft(stream, x, twiddles->outer, twiddles->inner, y, sign, scale);
  else if (longer)
    runBluestein(x, y, sign, scale);
  else
    runPasses(x.insertAxis(2), y.insertAxis(2), sign, scale);
}

/// Along the middle axis of [B, length, S], where B or S is 1.
void Transform::runPasses(const View &x, const View &y, double sign,
                          double scale) const {
  int64_t batch = x.shape()[0], width = x.shape()[2];
  Array held;
  View from = x;
  int64_t done = 1;
  for (int64_t radix : radices) {
    int64_t rest = length / done / radix;
    double inSign = done == 1 ? sign : 1;
    from = splitAxis(from, 1, rest);
    if (rest > 1) {
      Array next(stream, type, {batch, rest, radix, done * width});
      kernels::stockhamPass(stream, from, roots, next, done, inSign, 1, 1);
      done *= radix;
      held = std::move(next);
      from = held.view().reshape({batch, rest, done * width});
    } else if (width == 1) {
      View to = splitAxis(y.select(2, 0), 1, done).insertAxis(1);
      kernels::stockhamPass(stream, from, roots, to, done, inSign, sign, scale);
    } else {
      // The rows of `y` may lie apart, so each `width` of them is a batch.
      from = splitAxis(from.select(0, 0), 2, width).transpose(0, 2);
      View to = splitAxis(y.select(0, 0), 0, done).transpose().insertAxis(1);
      kernels::stockhamPass(stream, from.transpose(1, 2), roots, to, done,
                            inSign, sign, scale);
    }
  }
}

/// With c the chirp, bin k is c[k] times the convolution of x c with conj(c).
void Transform::runBluestein(const View &x, const View &y, double sign,
                             double scale) const {
  int64_t rows = x.shape()[0];
  View factors = chirp.view().slice(0, 0, length).insertAxis(0, rows);
  Dims shape = {rows, longer->length};
  Array first(stream, type, shape), second(stream, type, shape);
  kernels::multiplyRows(stream, x, factors, first, sign, 1);
  longer->run(first, second, Direction::Forward);
  // The chirp is even, so its conjugate has the conjugate spectrum.
  kernels::multiplyRows(
      stream, second, chirpSpectrum.view().insertAxis(0, rows), first, -1, -1);
  longer->run(first, second, Direction::Inverse, scale);
  kernels::multiplyRows(stream, second, factors, y, 1, sign);
}

RealTransform::RealTransform(Stream &stream, ElementType type, int64_t length)
    : stream(stream), type(complexType(type)), length(length),
      complexLength(length % 2 == 0 ? length / 2 : length),
      transform(stream, type, complexLength) {
  if (length % 2 == 0)
    roots = makeRoots(stream, this->type, complexLength, length);
}

int64_t RealTransform::rowBytes() const {
  return bytesOf(type, 2 * complexLength);
}

void RealTransform::forward(const View &x, const View &y, double scale) const {
  forEachBatch(
      stream.device(), x, y, rowBytes(),
      [&](const View &from, const View &to) { forwardRows(from, to, scale); });
}

void RealTransform::inverse(const View &x, const View &y, double scale) const {
  forEachBatch(
      stream.device(), x, y, rowBytes(),
      [&](const View &from, const View &to) { inverseRows(from, to, scale); });
}

void RealTransform::forwardRows(const View &x, const View &y,
                                double scale) const {
  Array spectra(stream, type, {x.shape()[0], complexLength});
  if (length % 2 != 0) {
    transform.run(x, spectra, Direction::Forward, scale);
    return pad(stream, spectra.view().slice(1, 0, y.shape()[1]), y);
  }
  Array copy;
  if (isInteger(x.type()) || x.shape()[1] != length || !isPairable(x)) {
    copy = Array(stream, realType(type), {x.shape()[0], length});
    pad(stream, x, copy);
  }
  transform.run(asPairs(copy.view().empty() ? x : copy.view()), spectra,
                Direction::Forward, scale / 2);
  writeRows(stream, y, [&](const View &rows) {
    kernels::splitSpectrum(stream, spectra, roots, rows);
  });
}

void RealTransform::inverseRows(const View &x, const View &y,
                                double scale) const {
  InputRows bins(stream, x, type, length / 2 + 1);
  Array spectra(stream, type, {x.shape()[0], complexLength});
  if (length % 2 != 0) {
    Array analytic(stream, type, y.shape());
    kernels::analyticSpectrum(stream, bins, spectra);
    transform.run(spectra, analytic, Direction::Inverse, scale);
    return pad(stream, realPart(analytic), y);
  }
  kernels::joinSpectrum(stream, bins, roots, spectra);
  if (isPairable(y))
    return transform.run(spectra, asPairs(y), Direction::Inverse, scale);
  Array rows(stream, y.type(), y.shape());
  transform.run(spectra, asPairs(rows), Direction::Inverse, scale);
  pad(stream, rows, y);
}

} // namespace dspk::fft::detail
