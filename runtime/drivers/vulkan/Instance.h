// The Vulkan loader, opened at run time, and the instance made with it.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_INSTANCE_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_INSTANCE_H

#define VK_NO_PROTOTYPES
#include <vulkan/vulkan_core.h>

#include <string_view>
#include <vector>

namespace dspk::driver::vulkan {

[[noreturn]] void raise(VkResult result, std::string_view action);

/// Throws "cannot `action`: ..." if `result` is an error.
inline void check(VkResult result, std::string_view action) {
  if (result < 0) [[unlikely]]
    raise(result, action);
}

class Instance {
public:
  /// Throws ErrorCode::Unavailable unless there is a device.
  Instance();
  Instance(const Instance &) = delete;
  ~Instance();

#define DSPK_INSTANCE_SYMBOL(name) PFN_##name name = nullptr;
#include "runtime/drivers/vulkan/Symbols.def"

  std::vector<VkPhysicalDevice> devices;

private:
  void findDevices();

  VkInstance handle = VK_NULL_HANDLE;
};

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_INSTANCE_H
