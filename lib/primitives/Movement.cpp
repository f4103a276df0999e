#include "dspk/Movement.h"

#include "lib/primitives/Rows.h"
#include "movement.dspk.h"

namespace dspk::primitives {

using namespace detail;

static Dims transposedShape(const View &x) {
  if (x.rank() != 2)
    reject("transpose: 'x' has shape {}, but must be a matrix",
           toString(x.shape()));
  return {x.shape()[1], x.shape()[0]};
}

void transpose(Stream &stream, const View &x, const View &y) {
  checkArray("transpose", "y", y, x.type(), transposedShape(x));
  moveWords(x, y, [&](const View &from, const View &to) {
    kernels::transpose(stream, from, to);
  });
}

Array transpose(Stream &stream, const View &x) {
  Array y(stream, x.type(), transposedShape(x));
  transpose(stream, x, y);
  return y;
}

Array detail::gatherUnchecked(Stream &stream, const View &x,
                              const View &indices, size_t axis) {
  Dims shape = x.shape();
  shape[axis] = indices.shape()[0];
  bool columns = x.rank() == 2 && isColumnMajor(x);
  Array y(stream, x.type(), shape,
          columns ? columnMajorStrides(shape) : Dims());
  moveWords(rowsOf("gather", "x", x, axis).transpose(),
            rowsOf("gather", "y", y, axis).transpose(),
            [&](const View &from, const View &to) {
              kernels::gatherRows(stream, from, indices, to);
            });
  return y;
}

Array gather(Stream &stream, const View &x, const View &indices, size_t axis) {
  int64_t length = rowsOf("gather", "x", x, axis).shape()[1];
  checkVector("gather", "indices", indices);
  checkType("gather", "indices", indices, {ElementType::I64});
  if (!indices.empty()) {
    auto [least, largest] = readRange(stream, indices);
    if (least < -length || largest >= length)
      reject("gather: index {} is out of range for an axis of {}",
             least < -length ? least : largest, length);
  }
  return gatherUnchecked(stream, x, indices, axis);
}

} // namespace dspk::primitives
