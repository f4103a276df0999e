#include "runtime/drivers/vulkan/Pipeline.h"

#include "runtime/drivers/vulkan/PipelineCache.h"
#include "runtime/drivers/vulkan/Spirv.h"
#include "runtime/pack/Format.h"

namespace dspk::driver::vulkan {

Owned<VkPipelineLayout> createPipelineLayout(const Context &vk) {
  VkPushConstantRange range = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                               schema::kPushConstantBytes};
  return vk.create(vk.vkCreatePipelineLayout, vk.vkDestroyPipelineLayout,
                   {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                    .pushConstantRangeCount = 1,
                    .pPushConstantRanges = &range},
                   "create a pipeline layout");
}

/// Code that uses subgroups counts on every lane being there, which some
/// devices (Intel's) arrange only on request.
static bool wantsFullSubgroups(const Adapter &adapter,
                               const Requirements &needs) {
  uint32_t size =
      needs.subgroupSize ? needs.subgroupSize : adapter.subgroupSize;
  return adapter.features.subgroups.computeFullSubgroups &&
         (needs.subgroupSize || needs.features & kSubgroupShuffle) &&
         needs.threads % size == 0;
}

Pipeline::Pipeline(const Context &vk, VkPipelineLayout layout, const Code &code)
    : grid(code,
           std::min(vk.adapter.properties.limits.maxComputeWorkGroupCount[0],
                    blocksWithin32Bits(code.requirements.threads))) {
  std::span<const uint32_t> words = checkSpirv(code);
  std::string action = fmt::format("compile '{}'", code.entry);
  Owned<VkShaderModule> module =
      vk.create(vk.vkCreateShaderModule, vk.vkDestroyShaderModule,
                {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                 .codeSize = words.size_bytes(),
                 .pCode = words.data()},
                action);

  VkComputePipelineCreateInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
      .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                .module = module.get(),
                .pName = code.entry.c_str()},
      .layout = layout};
  VkPipelineShaderStageRequiredSubgroupSizeCreateInfoEXT subgroups = {
      .sType =
          VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_REQUIRED_SUBGROUP_SIZE_CREATE_INFO_EXT,
      .requiredSubgroupSize = code.requirements.subgroupSize};
  if (subgroups.requiredSubgroupSize &&
      vk.adapter.features.subgroups.subgroupSizeControl)
    info.stage.pNext = &subgroups;
  if (wantsFullSubgroups(vk.adapter, code.requirements))
    info.stage.flags =
        VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT_EXT;

  PipelineCache cache(vk, code);
  VkPipeline pipeline = VK_NULL_HANDLE;
  check(vk.vkCreateComputePipelines(vk.device, cache.handle(), 1, &info,
                                    nullptr, &pipeline),
        action);
  handle = Owned<VkPipeline>(pipeline, {vk.device, vk.vkDestroyPipeline});
  cache.save();
}

} // namespace dspk::driver::vulkan
