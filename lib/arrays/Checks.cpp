#include "lib/arrays/Checks.h"

#include "runtime/device/Geometry.h"
#include "runtime/support/Diagnostics.h"

namespace dspk::arrays::detail {

using namespace dspk::detail;

static std::optional<Dims> broadcast(const Dims &first, const Dims &second) {
  if (first.size() < second.size())
    return broadcast(second, first);
  Dims shape = first;
  for (size_t i = 0; i < second.size(); ++i) {
    int64_t &length = shape[first.size() - second.size() + i];
    if (length == 1)
      length = second[i];
    else if (second[i] != 1 && second[i] != length)
      return std::nullopt;
  }
  return shape;
}

Array allocateResult(Stream &stream, Operands operands, ElementType type) {
  Dims shape;
  for (const Operand &operand : operands)
    if (const View *array = operand.array()) {
      std::optional<Dims> joint = broadcast(shape, array->shape());
      if (!joint)
        reject("the shapes {} and {} cannot be broadcast together",
               toString(shape), toString(array->shape()));
      shape = *joint;
    }
  for (const Operand &operand : operands)
    if (const View *array = operand.array(); array && array->shape() == shape) {
      if (array->isContiguous())
        break;
      if (!mayOverlapItself(*array))
        return {stream, type, shape, denseStridesLike(*array)};
    }
  return {stream, type, shape};
}

void checkDevices(std::string_view call, const Stream &stream,
                  Operands operands) {
  for (const Operand &operand : operands)
    if (const View *array = operand.array();
        array && array->device() != stream.device())
      reject("{}: an array is on {}, but the stream is on {}", call,
             array->device().name(), stream.device().name());
}

void checkTarget(std::string_view call, const Stream &stream, Operands operands,
                 const Operand &y) {
  const View *target = y.array();
  if (!target)
    reject("{}: the result must go into an array, not a number", call);
  checkDevices(call, stream, operands);
  checkDevices(call, stream, std::span(&y, 1));
  if (target->isReadOnly())
    reject("{}: the array to be written is read-only", call);
  if (mayOverlapItself(*target))
    reject("{}: the array to be written overlaps itself", call);
  for (const Operand &operand : operands)
    if (const View *array = operand.array();
        array && broadcast(array->shape(), target->shape()) != target->shape())
      reject("{}: the shape {} cannot be broadcast to {}", call,
             toString(array->shape()), toString(target->shape()));
}

} // namespace dspk::arrays::detail
