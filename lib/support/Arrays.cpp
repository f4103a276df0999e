#include "lib/support/Arrays.h"

#include "runtime/support/Diagnostics.h"
#include "runtime/support/Internals.h"

namespace dspk::detail {

void checkArray(std::string_view call, std::string_view name, const View &array,
                ElementType type, const Dims &shape) {
  if (array.type() != type || array.shape() != shape)
    reject("{}: '{}' is {} {}, but must be {} {}", call, name,
           toString(array.type()), toString(array.shape()), toString(type),
           toString(shape));
}

View splitAxis(const View &array, size_t axis, int64_t inner) {
  int64_t outer = array.shape()[axis] / inner;
  View model = array.slice(axis, 0, outer * inner, inner);
  model = model.insertAxis(axis + 1, inner);
  Dims strides = model.strides();
  strides[axis + 1] = array.strides()[axis];
  View result(array.address(), array.type(), model.shape(), strides,
              array.device());
  // The pool must still see which streams use the buffer.
  Internals::block(result) = Internals::block(array);
  Internals::generation(result) = Internals::generation(array);
  return array.isReadOnly() ? result.readOnly() : result;
}

int64_t countWorkers(Device device) {
  return device.isCpu() ? threadLimit() : device.info().units;
}

} // namespace dspk::detail
