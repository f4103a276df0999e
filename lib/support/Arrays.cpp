#include "lib/support/Arrays.h"

#include "runtime/device/Geometry.h"
#include "runtime/support/Diagnostics.h"
#include "runtime/support/Internals.h"

namespace dspk::detail {

/// Intermediate arrays stay in the units' own memory, unless moving them would
/// then take less than so many launches. More would only take memory.
static constexpr double kLaunchesOfWork = 25;

void checkArray(std::string_view call, std::string_view name, const View &array,
                ElementType type, const Dims &shape) {
  if (array.type() != type || array.shape() != shape)
    reject("{}: '{}' is {} {}, but must be {} {}", call, name,
           toString(array.type()), toString(array.shape()), toString(type),
           toString(shape));
}

void checkAxis(std::string_view call, const View &x, size_t axis) {
  if (axis >= x.rank())
    reject("{}: 'x' has shape {}, and so no axis {}", call, toString(x.shape()),
           axis);
}

void checkApart(std::string_view call, const View &input, const View &y) {
  if (mayOverlap(input, y))
    reject("{}: the output overlaps an input", call);
  if (mayOverlapItself(y))
    reject("{}: the output overlaps itself", call);
}

View reinterpret(const View &array, ElementType type, const Dims &shape,
                 const Dims &strides, int64_t offset) {
  View result(
      static_cast<void *>(static_cast<char *>(array.address()) + offset), type,
      shape, strides, array.device());
  // The pool must still see which streams use the buffer.
  Internals::block(result) = Internals::block(array);
  Internals::generation(result) = Internals::generation(array);
  return array.isReadOnly() ? result.readOnly() : result;
}

static View partOf(const View &array, int64_t part) {
  ElementType type = realType(array.type());
  Dims strides;
  for (int64_t stride : array.strides())
    strides.push_back(2 * stride);
  return reinterpret(array, type, array.shape(), strides, bytesOf(type, part));
}

View realPart(const View &array) { return partOf(array, 0); }
View imaginaryPart(const View &array) { return partOf(array, 1); }

View asParts(const View &array) {
  View first = realPart(array);
  Dims shape = first.shape(), strides = first.strides();
  shape.push_back(2);
  strides.push_back(1);
  return reinterpret(first, first.type(), shape, strides);
}

View splitAxis(const View &array, size_t axis, int64_t inner) {
  int64_t outer = array.shape()[axis] / inner;
  View model = array.slice(axis, 0, outer * inner, inner);
  model = model.insertAxis(axis + 1, inner);
  Dims strides = model.strides();
  strides[axis + 1] = array.strides()[axis];
  return reinterpret(array, array.type(), model.shape(), strides);
}

int64_t countWorkers(Device device) {
  return device.isCpu() ? threadLimit() : device.info().units;
}

int64_t countLanes(Device device) {
  const DeviceInfo &info = device.info();
  return countWorkers(device) * info.residentThreads * info.vectorLanes;
}

int64_t workspaceBytes(Device device) {
  const DeviceInfo &info = device.info();
  auto outlastsLaunches = static_cast<int64_t>(
      kLaunchesOfWork * info.launchSeconds * info.unitBytesPerSecond);
  return countWorkers(device) *
         std::max<int64_t>(info.fastMemoryBytes, outlastsLaunches);
}

} // namespace dspk::detail
