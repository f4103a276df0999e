#include "lib/signal/Channels.h"

#include "runtime/support/Diagnostics.h"

#include <cstdlib>

namespace dspk::signal::detail {

using dspk::detail::reject;

Channels::Channels(std::string_view call, std::string_view name,
                   const View &signal, size_t axis)
    : call(call), rank(signal.rank()), axis(axis) {
  if (rank != 1 && rank != 2)
    reject("{}: '{}' has shape {}, but must be a vector or a matrix", call,
           name, toString(signal.shape()));
  if (axis >= rank)
    reject("{}: '{}' has shape {}, so time cannot lie along axis {}", call,
           name, toString(signal.shape()), axis);
  timeByChannel = toMatrix(signal);
}

View Channels::toMatrix(const View &array) const {
  size_t last = array.rank() - 1;
  if (rank == 1)
    return array.insertAxis(last + 1);
  return axis == 0 ? array : array.transpose(last - 1, last);
}

Dims Channels::shapeOf(const Result &result) const {
  Dims shape;
  if (result.stack)
    shape.push_back(*result.stack);
  for (size_t each = 0; each < rank; ++each)
    shape.push_back(each == axis ? result.length : count());
  return shape;
}

Array Channels::allocate(Stream &stream, const Result &result) const {
  Dims shape = shapeOf(result);
  Dims strides = rowMajorStrides(shape);
  const Dims &steps = timeByChannel.strides();
  if (rank == 2 && std::abs(steps[axis]) < std::abs(steps[1 - axis])) {
    size_t rows = shape.size() - 2;
    strides[rows] = 1;
    strides[rows + 1] = shape[rows];
  }
  return Array(stream, result.type, shape, strides);
}

View Channels::matrixOf(std::string_view name, const View &output,
                        const Result &result) const {
  Dims shape = shapeOf(result);
  if (output.type() != result.type || output.shape() != shape)
    reject("{}: '{}' is {} {}, but must be {} {}", call, name,
           toString(output.type()), toString(output.shape()),
           toString(result.type), toString(shape));
  return toMatrix(output);
}

} // namespace dspk::signal::detail
