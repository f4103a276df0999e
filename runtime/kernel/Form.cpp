#include "runtime/kernel/Form.h"

#include "runtime/device/DeviceState.h"
#include "runtime/device/Geometry.h"
#include "runtime/kernel/KernelState.h"
#include "runtime/support/Internals.h"

namespace dspk::detail {

static void appendForm(const Argument &argument, uint64_t maxAlignment,
                       Form &form) {
  std::string_view name = argument.name();
  form.push_back(name.size() << 8 | argument.value().index());
  for (size_t i = 0; i < name.size(); ++i) {
    if (i % sizeof(uint64_t) == 0)
      form.push_back(0);
    form.back() = form.back() << 8 | static_cast<uint8_t>(name[i]);
  }

  if (const auto *array = std::get_if<View>(&argument.value())) {
    form.push_back(reinterpret_cast<uintptr_t>(&stateOf(array->device())));
    form.push_back(
        (addressOf(*array) & (maxAlignment - 1)) << 32 | array->rank() << 16 |
        static_cast<uint64_t>(array->type()) << 8 | array->isReadOnly());
    for (size_t axis = 0; axis < array->rank(); ++axis) {
      form.push_back(array->shape()[axis]);
      form.push_back(array->strides()[axis]);
    }
  } else if (const auto *number = std::get_if<int64_t>(&argument.value())) {
    form.push_back(*number);
  } else if (const auto *count = std::get_if<uint64_t>(&argument.value())) {
    form.push_back(*count);
  }
}

void findForm(const Kernel &handle, Device device, Arguments arguments,
              Form &form) {
  const KernelState &kernel = stateOf(handle);
  form.assign({kernel.id, reinterpret_cast<uintptr_t>(&stateOf(device)),
               Internals::boundInstance(handle).value_or(~0U),
               Internals::boundVariant(handle).value_or(~0U)});
  for (const Argument &argument : arguments)
    appendForm(argument, kernel.maxAlignment, form);
}

} // namespace dspk::detail
