#include "runtime/drivers/vulkan/Context.h"

namespace dspk::driver::vulkan {

Context::Context(std::shared_ptr<const Instance> owner, Adapter described)
    : instance(std::move(owner)), adapter(std::move(described)) {
  float priority = 1;
  VkDeviceQueueCreateInfo queueInfo = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
      .queueFamilyIndex = adapter.queueFamily,
      .queueCount = 1,
      .pQueuePriorities = &priority};
  Features features = adapter.features;
  const char *subgroupControl = VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME;
  VkDeviceCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
      .pNext = features.chain(adapter.hasSubgroupControl),
      .queueCreateInfoCount = 1,
      .pQueueCreateInfos = &queueInfo,
      .enabledExtensionCount = adapter.hasSubgroupControl ? 1U : 0U,
      .ppEnabledExtensionNames = &subgroupControl};
  check(instance->vkCreateDevice(adapter.handle, &info, nullptr, &device),
        "open the device");

  // These go straight to the driver, past the loader's dispatch.
#define DSPK_DEVICE_SYMBOL(name)                                               \
  name = reinterpret_cast<PFN_##name>(                                         \
      instance->vkGetDeviceProcAddr(device, #name));
#include "runtime/drivers/vulkan/Symbols.def"

  vkGetDeviceQueue(device, adapter.queueFamily, 0, &queue);
}

Context::~Context() { instance->vkDestroyDevice(device, nullptr); }

Owned<VkCommandPool>
Context::createCommandBuffers(VkCommandBufferLevel level,
                              std::span<VkCommandBuffer> buffers) const {
  Owned<VkCommandPool> pool =
      create(vkCreateCommandPool, vkDestroyCommandPool,
             {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
              .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
              .queueFamilyIndex = adapter.queueFamily},
             "create a command pool");
  VkCommandBufferAllocateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
      .commandPool = pool.get(),
      .level = level,
      .commandBufferCount = static_cast<uint32_t>(buffers.size())};
  check(vkAllocateCommandBuffers(device, &info, buffers.data()),
        "create command buffers");
  return pool;
}

} // namespace dspk::driver::vulkan
