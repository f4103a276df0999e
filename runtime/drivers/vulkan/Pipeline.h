// A SPIR-V module, compiled for a device.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_PIPELINE_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_PIPELINE_H

#include "runtime/drivers/gpu/Grid.h"
#include "runtime/drivers/vulkan/Context.h"

namespace dspk::driver::vulkan {

/// The one layout of all pipelines: push constants, and no descriptors.
Owned<VkPipelineLayout> createPipelineLayout(const Context &vk);

struct Pipeline final : Program {
  Pipeline(const Context &vk, VkPipelineLayout layout, const Code &code);

  Owned<VkPipeline> handle;
  GridSplitter grid;
};

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_PIPELINE_H
