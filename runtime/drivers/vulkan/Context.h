// A logical device: its functions, and ownership of the objects made on it.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_CONTEXT_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_CONTEXT_H

#include "runtime/drivers/vulkan/Adapter.h"

namespace dspk::driver::vulkan {

template <typename Handle>
struct Destroyer {
  using Function = void (*)(VkDevice, Handle, const VkAllocationCallbacks *);

  void operator()(Handle handle) const { destroy(device, handle, nullptr); }

  VkDevice device = VK_NULL_HANDLE;
  Function destroy = nullptr;
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Destroyer<Handle>>;

class Context {
public:
  Context(std::shared_ptr<const Instance> instance, Adapter adapter);
  Context(const Context &) = delete;
  ~Context();

  /// Calls a vkCreate function, and pairs the result with its vkDestroy.
  template <typename Handle, typename Info>
  Owned<Handle> create(VkResult (*make)(VkDevice, const Info *,
                                        const VkAllocationCallbacks *,
                                        Handle *),
                       typename Destroyer<Handle>::Function destroy,
                       const Info &info, std::string_view action) const {
    Handle handle = VK_NULL_HANDLE;
    check(make(device, &info, nullptr, &handle), action);
    return Owned<Handle>(handle, {device, destroy});
  }

  /// Makes a pool and fills `buffers` from it. They go when it does.
  Owned<VkCommandPool>
  createCommandBuffers(VkCommandBufferLevel level,
                       std::span<VkCommandBuffer> buffers) const;

#define DSPK_DEVICE_SYMBOL(name) PFN_##name name = nullptr;
#include "runtime/drivers/vulkan/Symbols.def"

  const std::shared_ptr<const Instance> instance;
  const Adapter adapter;
  VkDevice device = VK_NULL_HANDLE;
  VkQueue queue = VK_NULL_HANDLE;
};

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_CONTEXT_H
