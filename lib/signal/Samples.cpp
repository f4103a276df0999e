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

Array extend(Stream &stream, const View &x, Extension extension,
             const Pieces &pieces, const std::optional<View> &levels) {
  if (extension < Extension::Zero || extension > Extension::Line)
    reject("{} is not a way to extend a signal", static_cast<int>(extension));
  Array y(stream, x.type(), {pieces.count, pieces.length, x.shape()[1]});
  auto extendPart = [&](auto part) {
    View none = noArray(x.device(), realType(x.type()));
    kernels::extendSignal(stream, part(x), levels ? part(*levels) : none,
                          part(y.view()), static_cast<int64_t>(extension),
                          pieces.first, pieces.apart);
  };
  if (isComplex(x.type())) {
    extendPart(realPart);
    extendPart(imaginaryPart);
  } else {
    extendPart(std::identity());
  }
  return y;
}

} // namespace dspk::signal::detail
