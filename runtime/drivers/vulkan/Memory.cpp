#include "runtime/drivers/vulkan/Memory.h"

#include "runtime/support/Diagnostics.h"
#include "runtime/support/Environment.h"

#include <mutex>

namespace dspk::driver::vulkan {

/// What Device::allocate promises. Vulkan promises it of no address.
constexpr size_t kAlignment = 256;

constexpr VkMemoryPropertyFlags kLocal = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT;
constexpr VkMemoryPropertyFlags kMapped =
    VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
constexpr VkMemoryPropertyFlags kCached =
    kMapped | VK_MEMORY_PROPERTY_HOST_CACHED_BIT;

/// Whether the device works in the host's memory, so that staging is a waste.
static bool sharesHostMemory(const Adapter &adapter) {
  return (adapter.info.software ||
          adapter.properties.deviceType ==
              VK_PHYSICAL_DEVICE_TYPE_INTEGRATED_GPU) &&
         detail::environment("DSPK_VULKAN_STAGING") != "1";
}

/// The properties to ask for, best first. A discrete GPU runs out of memory
/// rather than have its kernels crawl across the bus.
static std::vector<VkMemoryPropertyFlags> preferences(const Adapter &adapter,
                                                      Residence residence) {
  if (residence == Residence::Host)
    return {kCached, kMapped};
  if (sharesHostMemory(adapter))
    return {kLocal | kCached, kLocal | kMapped, kCached, kMapped};
  return {kLocal};
}

/// Vulkan lists plainer types first, so the first match has no needless
/// property, such as lying in a discrete GPU's small mappable window.
static std::optional<uint32_t> findType(const Adapter &adapter,
                                        const VkMemoryRequirements &needs,
                                        VkMemoryPropertyFlags wanted) {
  for (uint32_t i = 0; i < adapter.memory.memoryTypeCount; ++i) {
    const VkMemoryType &type = adapter.memory.memoryTypes[i];
    if (!(needs.memoryTypeBits >> i & 1) ||
        (type.propertyFlags & wanted) != wanted)
      continue;
    if (needs.size > adapter.memory.memoryHeaps[type.heapIndex].size)
      break;
    return i;
  }
  return std::nullopt;
}

Allocation::Allocation(const Context &vk, Residence residence, size_t bytes)
    : bytes(bytes) {
  // Padding a round size could cost it large pages, and is seldom needed.
  allocate(vk, residence, bytes);
  if (deviceAddress % kAlignment == 0)
    return;
  allocate(vk, residence, bytes + kAlignment);
  size_t gap = -deviceAddress % kAlignment;
  first = first + gap;
  deviceAddress += gap;
}

void Allocation::allocate(const Context &vk, Residence residence,
                          size_t paddedBytes) {
  bool forKernels = residence == Residence::Device;
  std::string action = fmt::format("allocate {} bytes of {} memory", bytes,
                                   forKernels ? "device" : "pinned");
  if (paddedBytes > vk.adapter.maxAllocationBytes)
    detail::fail(ErrorCode::OutOfMemory,
                 "cannot {}: this Vulkan device allows {} in one piece", action,
                 vk.adapter.maxAllocationBytes);

  VkBufferUsageFlags usage =
      VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
  if (forKernels)
    usage |= VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
             VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT;
  buffer = vk.create(vk.vkCreateBuffer, vk.vkDestroyBuffer,
                     {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                      .size = paddedBytes,
                      .usage = usage},
                     action);
  memory.reset();
  first = {buffer.get()};

  VkMemoryRequirements needs;
  vk.vkGetBufferMemoryRequirements(vk.device, buffer.get(), &needs);
  VkMemoryAllocateFlagsInfo addressable = {
      .sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
      .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
  VkResult result = VK_ERROR_OUT_OF_DEVICE_MEMORY;
  for (VkMemoryPropertyFlags wanted : preferences(vk.adapter, residence)) {
    std::optional<uint32_t> type = findType(vk.adapter, needs, wanted);
    if (!type)
      continue;
    VkMemoryAllocateInfo info = {.sType =
                                     VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                 .pNext = forKernels ? &addressable : nullptr,
                                 .allocationSize = needs.size,
                                 .memoryTypeIndex = *type};
    VkDeviceMemory handle = VK_NULL_HANDLE;
    result = vk.vkAllocateMemory(vk.device, &info, nullptr, &handle);
    if (result < 0)
      continue;
    memory = Owned<VkDeviceMemory>(handle, {vk.device, vk.vkFreeMemory});
    if (wanted & kMapped) {
      void *host = nullptr;
      check(vk.vkMapMemory(vk.device, handle, 0, VK_WHOLE_SIZE, 0, &host),
            action);
      first.host = static_cast<std::byte *>(host);
    }
    break;
  }
  check(result, action);
  check(vk.vkBindBufferMemory(vk.device, buffer.get(), memory.get(), 0),
        action);

  if (forKernels) {
    VkBufferDeviceAddressInfo info = {
        .sType = VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO,
        .buffer = buffer.get()};
    deviceAddress = vk.vkGetBufferDeviceAddress(vk.device, &info);
  }
}

void AllocationMap::insert(uint64_t address, Allocation allocation) {
  std::lock_guard lock(mutex);
  allocations.emplace(address, std::move(allocation));
}

void AllocationMap::erase(uint64_t address) noexcept {
  std::lock_guard lock(mutex);
  allocations.erase(address);
}

std::optional<Place> AllocationMap::find(uint64_t address, size_t bytes) const {
  std::shared_lock lock(mutex);
  auto after = allocations.upper_bound(address);
  if (after == allocations.begin())
    return std::nullopt;
  const auto &[base, allocation] = *std::prev(after);
  uint64_t offset = address - base;
  if (offset > allocation.size() || bytes > allocation.size() - offset)
    return std::nullopt;
  return allocation.start() + offset;
}

Place AllocationMap::at(uint64_t address, size_t bytes) const {
  if (std::optional<Place> place = find(address, bytes))
    return *place;
  detail::reject("the {} bytes at {:#x} lie in no buffer of this Vulkan device",
                 bytes, address);
}

} // namespace dspk::driver::vulkan
