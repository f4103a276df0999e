// What a physical device offers, found without opening it.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_ADAPTER_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_ADAPTER_H

#include "runtime/drivers/gpu/Limits.h"
#include "runtime/drivers/vulkan/Instance.h"

namespace dspk::driver::vulkan {

inline constexpr std::string_view kTarget = "vulkan1.2";

struct Features {
  /// Links the members into one pNext chain, and returns its head.
  VkPhysicalDeviceFeatures2 *chain(bool withSubgroupControl);

  VkPhysicalDeviceFeatures2 v10 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2};
  VkPhysicalDeviceVulkan11Features v11 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES};
  VkPhysicalDeviceVulkan12Features v12 = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES};
  VkPhysicalDeviceSubgroupSizeControlFeaturesEXT subgroups = {
      VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_FEATURES_EXT};
};

struct Adapter {
  VkPhysicalDevice handle = VK_NULL_HANDLE;
  /// If it is unavailable, the members below may be unset.
  DeviceInfo info;
  Limits limits;
  VkPhysicalDeviceProperties properties = {};
  VkPhysicalDeviceMemoryProperties memory = {};
  VkDeviceSize maxAllocationBytes = 0;

  /// Those that kernels can use and the device has.
  Features features;
  bool hasSubgroupControl = false;
  /// The size that a pipeline gets unless it asks for another.
  uint32_t subgroupSize = 0;

  uint32_t queueFamily = 0;
  uint32_t timestampBits = 0;
};

Adapter describeAdapter(const Instance &instance, VkPhysicalDevice handle);

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_ADAPTER_H
