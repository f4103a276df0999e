// Finds drivers that end long loops early.
//
// Mesa 22's lavapipe gives each invocation 65535 loop trips in all, and then
// leaves every loop without a word. Its results are then simply wrong.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_LOOPPROBE_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_LOOPPROBE_H

#include "runtime/drivers/Driver.h"

namespace dspk::driver::vulkan {

class LoopProbe {
public:
  /// Runs a long loop on `device`, which only needs to load and run code.
  void run(Device &device);

  /// As Device::whyUnfit.
  std::string whyUnfit(std::optional<int64_t> iterations) const;

private:
  /// The trips after which the loop ended, if that was early.
  std::optional<uint32_t> cut;
};

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_LOOPPROBE_H
