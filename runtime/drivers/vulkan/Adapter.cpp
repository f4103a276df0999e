#include "runtime/drivers/vulkan/Adapter.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

namespace dspk::driver::vulkan {

/// Stands in for the multiprocessors of a GPU whose driver does not count them.
/// More makes the untuned choice favour small blocks.
constexpr unsigned kAssumedUnits = 16;

VkPhysicalDeviceFeatures2 *Features::chain(bool withSubgroupControl) {
  v10.pNext = &v11;
  v11.pNext = &v12;
  v12.pNext = withSubgroupControl ? &subgroups : nullptr;
  return &v10;
}

namespace {

class Inspector {
public:
  Inspector(const Instance &vk, Adapter &adapter) : vk(vk), adapter(adapter) {
    uint32_t count = 0;
    check(vk.vkEnumerateDeviceExtensionProperties(adapter.handle, nullptr,
                                                  &count, nullptr),
          "inspect the device");
    extensions.resize(count);
    check(vk.vkEnumerateDeviceExtensionProperties(adapter.handle, nullptr,
                                                  &count, extensions.data()),
          "inspect the device");
  }

  void inspect() {
    vk.vkGetPhysicalDeviceMemoryProperties(adapter.handle, &adapter.memory);
    readFeatures();
    readLimits();
    chooseQueueFamily();

    DeviceInfo &info = adapter.info;
    info.target = kTarget;
    info.driverVersion = describeDriver();
    info.units = countUnits();
    for (const VkMemoryHeap &heap :
         std::span(adapter.memory.memoryHeaps, adapter.memory.memoryHeapCount))
      if (heap.flags & VK_MEMORY_HEAP_DEVICE_LOCAL_BIT)
        info.memoryBytes = std::max<uint64_t>(info.memoryBytes, heap.size);
    if (const char *missing = findMissingFeature())
      info.unavailableReason =
          fmt::format("it lacks {}; a newer driver may help", missing);
  }

private:
  bool has(std::string_view name) const {
    return std::ranges::any_of(extensions, [&](const auto &extension) {
      return name == extension.extensionName;
    });
  }

  template <typename Properties>
  Properties query(VkStructureType type) const {
    Properties result = {type};
    VkPhysicalDeviceProperties2 head = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &result};
    vk.vkGetPhysicalDeviceProperties2(adapter.handle, &head);
    return result;
  }

  /// Copies only what is of use, since others (robust access) cost speed.
  void readFeatures() {
    adapter.hasSubgroupControl =
        has(VK_EXT_SUBGROUP_SIZE_CONTROL_EXTENSION_NAME);
    Features offered;
    vk.vkGetPhysicalDeviceFeatures2(adapter.handle,
                                    offered.chain(adapter.hasSubgroupControl));
#define DSPK_USE(feature) adapter.features.feature = offered.feature
    DSPK_USE(v10.features.shaderFloat64);
    DSPK_USE(v10.features.shaderInt16);
    DSPK_USE(v10.features.shaderInt64);
    DSPK_USE(v11.storageBuffer16BitAccess);
    DSPK_USE(v11.storagePushConstant16);
    DSPK_USE(v12.bufferDeviceAddress);
    DSPK_USE(v12.hostQueryReset);
    DSPK_USE(v12.scalarBlockLayout);
    DSPK_USE(v12.shaderBufferInt64Atomics);
    DSPK_USE(v12.shaderInt8);
    DSPK_USE(v12.shaderSharedInt64Atomics);
    DSPK_USE(v12.shaderSubgroupExtendedTypes);
    DSPK_USE(v12.storageBuffer8BitAccess);
    DSPK_USE(v12.storagePushConstant8);
    DSPK_USE(v12.timelineSemaphore);
    DSPK_USE(subgroups.computeFullSubgroups);
    DSPK_USE(subgroups.subgroupSizeControl);
#undef DSPK_USE
  }

  VkPhysicalDeviceFloatControlsProperties queryFloatControls() const {
    return query<VkPhysicalDeviceFloatControlsProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FLOAT_CONTROLS_PROPERTIES);
  }

  void readLimits() {
    auto v11 = query<VkPhysicalDeviceVulkan11Properties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_PROPERTIES);
    adapter.maxAllocationBytes = v11.maxMemoryAllocationSize;
    adapter.subgroupSize = v11.subgroupSize;

    const VkPhysicalDeviceLimits &device = adapter.properties.limits;
    Limits &limits = adapter.limits;
    limits.threads = std::min(device.maxComputeWorkGroupInvocations,
                              device.maxComputeWorkGroupSize[0]);
    limits.fastMemoryBytes = device.maxComputeSharedMemorySize;
    limits.minSubgroupSize = limits.maxSubgroupSize = v11.subgroupSize;
    readSubgroupRange();

    const Features &features = adapter.features;
    if (features.v10.features.shaderFloat64 &&
        queryFloatControls().shaderSignedZeroInfNanPreserveFloat64)
      limits.features |= kFloat64;
    if (features.v10.features.shaderInt16 &&
        features.v11.storageBuffer16BitAccess)
      limits.features |= kInt16;
    if (features.v12.shaderInt8 && features.v12.storageBuffer8BitAccess)
      limits.features |= kInt8;
    if (v11.subgroupSupportedOperations & VK_SUBGROUP_FEATURE_SHUFFLE_BIT)
      limits.features |= kSubgroupShuffle;
    if (features.v12.shaderBufferInt64Atomics &&
        features.v12.shaderSharedInt64Atomics)
      limits.features |= kInt64Atomics;
  }

  void readSubgroupRange() {
    VkBool32 &controllable = adapter.features.subgroups.subgroupSizeControl;
    if (!controllable)
      return;
    auto control = query<VkPhysicalDeviceSubgroupSizeControlPropertiesEXT>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SUBGROUP_SIZE_CONTROL_PROPERTIES_EXT);
    if (!(control.requiredSubgroupSizeStages & VK_SHADER_STAGE_COMPUTE_BIT)) {
      controllable = VK_FALSE;
      return;
    }
    adapter.limits.minSubgroupSize = control.minSubgroupSize;
    adapter.limits.maxSubgroupSize = control.maxSubgroupSize;
  }

  /// Prefers a family without graphics, which the display does not contend for.
  void chooseQueueFamily() {
    uint32_t count = 0;
    vk.vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, &count,
                                                nullptr);
    std::vector<VkQueueFamilyProperties> families(count);
    vk.vkGetPhysicalDeviceQueueFamilyProperties(adapter.handle, &count,
                                                families.data());
    for (uint32_t i = 0; i < count; ++i) {
      const VkQueueFamilyProperties &family = families[i];
      if (!(family.queueFlags & VK_QUEUE_COMPUTE_BIT) ||
          family.timestampValidBits == 0)
        continue;
      adapter.queueFamily = i;
      adapter.timestampBits = family.timestampValidBits;
      if (!(family.queueFlags & VK_QUEUE_GRAPHICS_BIT))
        return;
    }
  }

  std::string describeDriver() const {
    auto driver = query<VkPhysicalDeviceDriverProperties>(
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES);
    return fmt::format("{} {}", +driver.driverName, +driver.driverInfo);
  }

  unsigned countUnits() const {
    if (adapter.info.software)
      return std::max(1U, std::thread::hardware_concurrency());
    if (has(VK_NV_SHADER_SM_BUILTINS_EXTENSION_NAME))
      return query<VkPhysicalDeviceShaderSMBuiltinsPropertiesNV>(
                 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_SM_BUILTINS_PROPERTIES_NV)
          .shaderSMCount;
    if (has(VK_AMD_SHADER_CORE_PROPERTIES_2_EXTENSION_NAME))
      return query<VkPhysicalDeviceShaderCoreProperties2AMD>(
                 VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_CORE_PROPERTIES_2_AMD)
          .activeComputeUnitCount;
    return kAssumedUnits;
  }

  /// Vulkan 1.2 itself promises timeline semaphores and host query resets.
  const char *findMissingFeature() const {
    if (!adapter.features.v12.bufferDeviceAddress)
      return "buffer device addresses";
    if (!adapter.features.v10.features.shaderInt64)
      return "64-bit integers";
    if (!queryFloatControls().shaderSignedZeroInfNanPreserveFloat32)
      return "arithmetic that preserves infinities and NaN";
    if (adapter.timestampBits == 0)
      return "a compute queue with timestamps";
    return nullptr;
  }

  const Instance &vk;
  Adapter &adapter;
  std::vector<VkExtensionProperties> extensions;
};

} // namespace

Adapter describeAdapter(const Instance &instance, VkPhysicalDevice handle) {
  Adapter adapter;
  adapter.handle = handle;
  instance.vkGetPhysicalDeviceProperties(handle, &adapter.properties);
  adapter.info.model = adapter.properties.deviceName;
  adapter.info.software =
      adapter.properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_CPU;

  uint32_t version = adapter.properties.apiVersion;
  if (version >= VK_API_VERSION_1_2)
    Inspector(instance, adapter).inspect();
  else
    adapter.info.unavailableReason = fmt::format(
        "it offers Vulkan {}.{}, and dspk needs 1.2; a newer driver may help",
        VK_API_VERSION_MAJOR(version), VK_API_VERSION_MINOR(version));
  return adapter;
}

} // namespace dspk::driver::vulkan
