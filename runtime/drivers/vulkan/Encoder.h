// Writes commands into a command buffer, each ordered after the last.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_ENCODER_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_ENCODER_H

#include "runtime/drivers/vulkan/Memory.h"

namespace dspk::driver::vulkan {

/// What all the command buffers of a device refer to.
struct Fixtures {
  explicit Fixtures(const Context &vk);

  Owned<VkPipelineLayout> layout;
  /// The parameters of the running dispatch, if push constants cannot hold
  /// them. One block is enough because dispatches never overlap.
  Allocation parameters;
  /// Each byte value, repeated to fill a word: the ragged ends of fills.
  Allocation patterns;
};

class Encoder {
public:
  /// Whoever runs `commands` puts a barrier before and after them.
  Encoder(const Context &vk, const Fixtures &fixtures, VkCommandBuffer commands)
      : vk(vk), fixtures(fixtures), commands(commands) {}

  void launch(const Launch &launch);
  void copy(Place source, Place destination, size_t bytes);
  void fill(Place destination, uint8_t value, size_t bytes);
  void execute(VkCommandBuffer secondary);
  /// Notes when all earlier commands have finished.
  void writeTimestamp(VkQueryPool pool, uint32_t index);

  /// Orders later commands after all earlier ones, in any command buffer.
  void barrier();
  /// Shows the host what earlier commands wrote.
  void hostBarrier();

private:
  /// Precedes each command. Barriers are put off until then, so that none lies
  /// between a dispatch and the timestamp after it.
  void order();
  void barrier(VkPipelineStageFlags stages, VkAccessFlags accesses);
  void pushParameters(std::span<const std::byte> parameters);
  void copyUnordered(Place source, Place destination, size_t bytes);

  const Context &vk;
  const Fixtures &fixtures;
  VkCommandBuffer commands;
  bool needsBarrier = false;
};

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_ENCODER_H
