#include "lib/signal/Samples.h"

#include "runtime/support/Diagnostics.h"
#include "samples.dspk.h"

#include <cstdlib>

namespace dspk::signal::detail {

using dspk::detail::asParts;
using dspk::detail::imaginaryPart;
using dspk::detail::realPart;
using dspk::detail::realType;
using dspk::detail::reinterpret;
using dspk::detail::reject;

/// Shorter rows than this leave too many threads idle to be worth their order.
static constexpr int64_t kShortestRow = 8;

void checkTypes(std::string_view call, const View &x, ElementType result,
                Numbers numbers) {
  bool isReal = numbers == Numbers::Real;
  if (isReal && isComplex(x.type()))
    reject("{}: 'x' is {}, but must be real", call, toString(x.type()));
  if (isInteger(result) || (isReal && isComplex(result)))
    reject("{}: the output is {}, but must be {}", call, toString(result),
           isReal ? "f32 or f64" : "f32, f64, c64 or c128");
  if (x.type() != result && x.type() != realType(result) &&
      x.type() != ElementType::I16 && x.type() != ElementType::U16)
    reject("{}: 'x' is {}, but must be {} as the output is, or i16 or u16",
           call, toString(x.type()), toString(result));
}

bool isColumnMajor(const View &matrix) {
  return matrix.shape()[1] == 1 ||
         std::abs(matrix.strides()[0]) < std::abs(matrix.strides()[1]);
}

Array allocateLike(Stream &stream, const View &model, ElementType type) {
  return Array(stream, type, model.shape(),
               isColumnMajor(model) ? columnMajorStrides(model.shape())
                                    : Dims());
}

Array denseCopy(Stream &stream, const View &array, ElementType type) {
  Array copy(stream, type, array.shape());
  arrange(stream, array, copy);
  return copy;
}

RealSamples::RealSamples(Stream &stream, const View &x, ElementType type)
    : samples(x) {
  if (x.type() == type)
    return;
  storage = allocateLike(stream, x, type);
  samples = storage;
  arrange(stream, x, samples);
}

bool isInterleaved(const View &array) {
  size_t last = array.rank() - 1;
  return array.shape()[last] <= 1 || array.strides()[last] == 1;
}

View asRealChannels(const View &array) {
  if (!isComplex(array.type()))
    return array;
  View first = realPart(array);
  Dims shape = first.shape(), strides = first.strides();
  shape[array.rank() - 1] *= 2;
  strides[array.rank() - 1] = 1;
  return reinterpret(first, first.type(), shape, strides);
}

void onRealChannels(Stream &stream, const View &x, const View &y,
                    const MatrixWork &work) {
  if (!isComplex(y.type()))
    return work(x, y);
  RealSamples samples(stream, x, y.type());
  if (isInterleaved(samples.view()) && isInterleaved(y))
    return work(asRealChannels(samples.view()), asRealChannels(y));

  auto planesLike = [&](const View &matrix) {
    Dims shape = {matrix.shape()[0], 2 * matrix.shape()[1]};
    return Array(stream, realType(y.type()), shape, columnMajorStrides(shape));
  };
  Array from = planesLike(x), to = planesLike(y);
  arrange(stream, asParts(samples.view()), splitAxis(from, 1, 2));
  work(from, to);
  arrange(stream, splitAxis(to, 1, 2), asParts(y));
}

void addTo(Stream &stream, const View &x, const View &y, double factor) {
  if (isComplex(y.type())) {
    addTo(stream, realPart(x), realPart(y), factor);
    addTo(stream, imaginaryPart(x), imaginaryPart(y), factor);
  } else if (y.shape()[0] > y.shape()[1] &&
             (isColumnMajor(y) || y.shape()[1] < kShortestRow)) {
    kernels::addMultiple(stream, x.transpose(), y.transpose(), factor);
  } else {
    kernels::addMultiple(stream, x, y, factor);
  }
}

void withComplexWeights(
    Stream &stream, const View &y,
    const std::function<void(bool isImaginary, const View &y)> &apply) {
  Array turned = allocateLike(stream, y, y.type());
  apply(false, y);
  apply(true, turned);
  addTo(stream, imaginaryPart(turned), realPart(y), -1);
  addTo(stream, realPart(turned), imaginaryPart(y));
}

Array extend(Stream &stream, const View &x, Extension extension,
             const Pieces &pieces, const std::optional<View> &levels,
             std::complex<double> fill) {
  if (extension < Extension::Zero || extension > Extension::Antisymmetric)
    reject("{} is not a way to extend a signal", static_cast<int>(extension));
  Array y(stream, x.type(), {pieces.count, pieces.length, x.shape()[1]});
  auto extendPart = [&](auto part, double beyond) {
    View none = noArray(x.device(), realType(x.type()));
    kernels::extendSignal(stream, part(x), levels ? part(*levels) : none,
                          part(y.view()), static_cast<int64_t>(extension),
                          pieces.first, pieces.apart, beyond);
  };
  if (isComplex(x.type())) {
    extendPart(realPart, fill.real());
    extendPart(imaginaryPart, fill.imag());
  } else {
    extendPart(std::identity(), fill.real());
  }
  return y;
}

} // namespace dspk::signal::detail
