// Which variants can run a call, and which to prefer without measuring.

#ifndef DSPK_RUNTIME_KERNEL_FIT_H
#define DSPK_RUNTIME_KERNEL_FIT_H

#include "runtime/kernel/Call.h"
#include "runtime/kernel/Dispatch.h"

namespace dspk::detail {

/// A variant that can run a call.
struct Fit {
  size_t variant = 0;
  /// All known.
  Sizes sizes;
  int64_t blocks = 0;
  Dispatch dispatch;
  int targetRank = 0;
  /// The compiler's estimate of the launch, in cycles.
  double cycles = 0;
  /// The same on a single unit.
  double work = 0;
};

/// The call's sizes with those that the variant fixes, or why they conflict.
std::variant<Sizes, std::string> sizesFor(const Call &call, size_t variant);

/// The fit, or why there is none.
std::variant<Fit, std::string>
fitVariant(const Call &call, const DeviceState &device, size_t variant);

/// Every fit, the untuned choice first. Throws, with the reasons, if there are
/// none.
std::vector<Fit> fitVariants(const Call &call, const DeviceState &device);

/// The fit's parameter block.
std::vector<std::byte> encodeParameters(const Call &call, const Fit &fit);

} // namespace dspk::detail

#endif // DSPK_RUNTIME_KERNEL_FIT_H
