#include "runtime/drivers/vulkan/Encoder.h"

#include "runtime/drivers/vulkan/Pipeline.h"
#include "runtime/pack/Format.h"

namespace dspk::driver::vulkan {

/// Vulkan fills, updates and pushes whole words only.
constexpr size_t kWord = 4;
constexpr size_t kByteValues = 256;

constexpr VkPipelineStageFlags kStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kReads =
    VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;
constexpr VkAccessFlags kWrites =
    VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;

Fixtures::Fixtures(const Context &vk)
    : layout(createPipelineLayout(vk)),
      parameters(vk, Residence::Device, kMaxParameterBytes),
      patterns(vk, Residence::Host, kByteValues * kWord) {
  for (size_t i = 0; i < patterns.size(); ++i)
    patterns.start().host[i] = static_cast<std::byte>(i / kWord);
}

void Encoder::launch(const Launch &launch) {
  const auto &pipeline = static_cast<const Pipeline &>(*launch.program);
  pipeline.grid.split(
      launch, [&](std::span<const std::byte> parameters, uint32_t blocks) {
        vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                             pipeline.handle.get());
        pushParameters(parameters);
        order();
        vk.vkCmdDispatch(commands, blocks, 1, 1);
      });
}

void Encoder::pushParameters(std::span<const std::byte> parameters) {
  auto push = [&](const void *data, uint32_t bytes) {
    vk.vkCmdPushConstants(commands, fixtures.layout.get(),
                          VK_SHADER_STAGE_COMPUTE_BIT, 0, bytes, data);
  };
  // Zeros round the block up to a word, or to all of the push constants, which
  // covers any padding that the module declares.
  std::byte padded[kMaxParameterBytes];
  size_t bytes = std::max<size_t>(schema::kPushConstantBytes,
                                  (parameters.size() + kWord - 1) & -kWord);
  std::fill(std::ranges::copy(parameters, padded).out, padded + bytes,
            std::byte{0});
  if (bytes == schema::kPushConstantBytes)
    return push(padded, bytes);

  // The command buffer carries the bytes, so they last as long as it does, and
  // the kernel reads them from device memory.
  Place block = fixtures.parameters.start();
  order();
  vk.vkCmdUpdateBuffer(commands, block.buffer, block.offset, bytes, padded);
  Address address = fixtures.parameters.address();
  push(&address, sizeof(address));
}

void Encoder::copy(Place source, Place destination, size_t bytes) {
  order();
  copyUnordered(source, destination, bytes);
}

void Encoder::copyUnordered(Place source, Place destination, size_t bytes) {
  VkBufferCopy region = {source.offset, destination.offset, bytes};
  vk.vkCmdCopyBuffer(commands, source.buffer, destination.buffer, 1, &region);
}

void Encoder::fill(Place destination, uint8_t value, size_t bytes) {
  size_t head = std::min<size_t>(bytes, -destination.offset % kWord);
  size_t tail = (bytes - head) % kWord;
  size_t body = bytes - head - tail;
  Place pattern = fixtures.patterns.start() + value * kWord;
  order();
  if (head)
    copyUnordered(pattern, destination, head);
  if (body)
    vk.vkCmdFillBuffer(commands, destination.buffer, destination.offset + head,
                       body, value * 0x01010101U);
  if (tail)
    copyUnordered(pattern, destination + (head + body), tail);
}

void Encoder::execute(VkCommandBuffer secondary) {
  order();
  vk.vkCmdExecuteCommands(commands, 1, &secondary);
}

void Encoder::writeTimestamp(VkQueryPool pool, uint32_t index) {
  vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool,
                         index);
}

void Encoder::order() {
  if (needsBarrier)
    barrier();
  needsBarrier = true;
}

void Encoder::barrier() {
  barrier(kStages, kReads | kWrites);
  needsBarrier = false;
}

void Encoder::hostBarrier() {
  barrier(VK_PIPELINE_STAGE_HOST_BIT,
          VK_ACCESS_HOST_READ_BIT | VK_ACCESS_HOST_WRITE_BIT);
}

void Encoder::barrier(VkPipelineStageFlags stages, VkAccessFlags accesses) {
  VkMemoryBarrier memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_BARRIER,
                            .srcAccessMask = kWrites,
                            .dstAccessMask = accesses};
  vk.vkCmdPipelineBarrier(commands, kStages, stages, 0, 1, &memory, 0, nullptr,
                          0, nullptr);
}

} // namespace dspk::driver::vulkan
