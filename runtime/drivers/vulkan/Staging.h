// Copies between pageable host memory and memory that the host cannot reach.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_STAGING_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_STAGING_H

#include "runtime/drivers/vulkan/Timeline.h"

namespace dspk::driver::vulkan {

/// A ring of pinned chunks. The host works on one while the device works on
/// another. Thread-safe.
class Staging {
public:
  Staging(const Context &vk, Timeline &timeline) : vk(vk), timeline(timeline) {}

  /// Returns once `source` has been read.
  Ticket upload(std::span<const std::byte> source, Place destination);
  /// Returns once `destination` has been written.
  void download(Place source, std::span<std::byte> destination);

private:
  /// More let the host run further ahead, and pin more memory. A download needs
  /// at least two.
  static constexpr size_t kChunks = 4;

  struct Chunk {
    std::optional<Allocation> memory;
    size_t used = 0;
    Ticket lastUse = 0;
  };

  /// Finds room in the current chunk, after moving to the next if need be.
  Place reserve(size_t bytes);
  /// Queues a copy to or from what was last reserved.
  Ticket copy(Place source, Place destination, size_t bytes);

  const Context &vk;
  Timeline &timeline;
  std::mutex mutex;
  std::array<Chunk, kChunks> chunks;
  size_t current = 0;
};

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_STAGING_H
