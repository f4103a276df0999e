// Buffers, and the way back to them from an address.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_MEMORY_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_MEMORY_H

#include "runtime/drivers/vulkan/Context.h"

#include <map>
#include <shared_mutex>

namespace dspk::driver::vulkan {

/// A byte of a buffer.
struct Place {
  VkBuffer buffer = VK_NULL_HANDLE;
  VkDeviceSize offset = 0;
  /// Where the host reaches it without staging, or null.
  std::byte *host = nullptr;

  Place operator+(size_t bytes) const {
    return {buffer, offset + bytes, host ? host + bytes : nullptr};
  }
};

enum class Residence {
  /// Where kernels are fastest. Also mapped, if that is the host's own memory.
  Device,
  /// Mapped host memory that the device can copy to and from.
  Host,
};

/// A buffer with memory of its own. The runtime's pool keeps these few.
class Allocation {
public:
  Allocation(const Context &vk, Residence residence, size_t bytes);

  Place start() const { return first; }
  /// Of start(), for Residence::Device.
  Address address() const { return deviceAddress; }
  size_t size() const { return bytes; }

private:
  void allocate(const Context &vk, Residence residence, size_t paddedBytes);

  Owned<VkDeviceMemory> memory;
  Owned<VkBuffer> buffer;
  Place first;
  Address deviceAddress = 0;
  size_t bytes;
};

/// Owns the allocations of one address space. Thread-safe.
class AllocationMap {
public:
  void insert(uint64_t address, Allocation allocation);
  void erase(uint64_t address) noexcept;

  /// Nothing unless the whole range lies in one allocation.
  std::optional<Place> find(uint64_t address, size_t bytes) const;
  /// As find, but throws ErrorCode::InvalidArgument.
  Place at(uint64_t address, size_t bytes) const;

private:
  mutable std::shared_mutex mutex;
  std::map<uint64_t, Allocation> allocations;
};

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_MEMORY_H
