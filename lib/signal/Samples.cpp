#include "lib/signal/Samples.h"

#include "runtime/support/Diagnostics.h"
#include "samples.dspk.h"

#include <cstdlib>

namespace dspk::signal::detail {

using dspk::detail::reject;

void checkTypes(std::string_view call, const View &x, ElementType result) {
  if (result != ElementType::F32 && result != ElementType::F64)
    reject("{}: the output is {}, but must be f32 or f64", call,
           toString(result));
  if (x.type() != result && x.type() != ElementType::I16 &&
      x.type() != ElementType::U16)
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

Array extend(Stream &stream, const View &x, Extension extension,
             const Pieces &pieces, const std::optional<View> &levels) {
  if (extension < Extension::Zero || extension > Extension::Line)
    reject("{} is not a way to extend a signal", static_cast<int>(extension));
  Array y(stream, x.type(), {pieces.count, pieces.length, x.shape()[1]});
  kernels::extendSignal(
      stream, x, levels.value_or(noArray(x.device(), x.type())), y,
      static_cast<int64_t>(extension), pieces.first, pieces.apart);
  return y;
}

} // namespace dspk::signal::detail
