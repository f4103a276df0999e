// Reaching a fast variant through dense copies of the arrays that no fast case
// takes as they lie.

#ifndef DSPK_RUNTIME_KERNEL_PACKING_H
#define DSPK_RUNTIME_KERNEL_PACKING_H

#include "runtime/kernel/Fit.h"

#include <functional>

namespace dspk::detail {

/// An argument to copy.
struct Packed {
  /// Among the caller's arguments.
  size_t position;
  Dims strides;
  bool isWritten;
};

/// The copies with which the call is expected to be fastest; none if that is by
/// its `general` fit. Only a CPU packs, since the runtime has no kernel to do
/// it with.
std::vector<Packed> planPacking(const Kernel &handle, const Call &call,
                                Arguments arguments, const DeviceState &device,
                                const Fit &general);

/// Calls `launch` with the copies in place of those arguments, and then copies
/// back the written ones.
void launchPacked(Stream &stream, Arguments arguments,
                  std::span<const Packed> packing,
                  const std::function<void(Arguments)> &launch);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_KERNEL_PACKING_H
