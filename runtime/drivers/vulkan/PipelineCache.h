// Keeps a compiled pipeline on disk.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_PIPELINECACHE_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_PIPELINECACHE_H

#include "runtime/drivers/vulkan/Context.h"

namespace dspk::driver::vulkan {

/// The VkPipelineCache of one piece of code on one driver. With a file for
/// each, processes never overwrite one another's work. A file that cannot be
/// read, trusted or written costs only a compilation.
class PipelineCache {
public:
  PipelineCache(const Context &vk, const Code &code);

  VkPipelineCache handle() const { return cache.get(); }

  /// Writes the file, unless it holds as much already.
  void save() const;

private:
  const Context &vk;
  /// Empty if nothing is kept on disk.
  std::string path;
  size_t loadedBytes = 0;
  Owned<VkPipelineCache> cache;
};

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_PIPELINECACHE_H
