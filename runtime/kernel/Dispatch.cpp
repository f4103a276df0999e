#include "runtime/kernel/Dispatch.h"

#include "runtime/device/Geometry.h"
#include "runtime/device/RecordedWork.h"
#include "runtime/device/StreamState.h"

#include <fmt/core.h>

#include <array>
#include <cstring>
#include <utility>

namespace dspk::detail {

/// Each array starts on a line of any device's cache.
static constexpr size_t kPartAlignment = 256;

std::variant<Dispatch, std::string>
Dispatch::plan(const schema::Variant &variant, const Sizes &sizes,
               int64_t blocks, const DeviceInfo &device) {
  Dispatch dispatch;
  if (blocks == 0)
    return dispatch;
  bool overflows = false;
  auto count = [&](const schema::Expr *expr, int64_t absent) {
    std::optional<int64_t> number = expr ? evaluate(*expr, sizes) : absent;
    overflows |= !number;
    return std::max<int64_t>(number.value_or(0), 0);
  };
  dispatch.workers = std::max<int64_t>(count(variant.workers(), blocks), 1);

  int64_t held = count(variant.held_bytes(), 0);
  if (std::cmp_greater(held, device.fastMemoryBytes))
    return fmt::format(
        "it needs {} bytes of shared memory, but the device has {}", held,
        device.fastMemoryBytes);
  dispatch.heldBytes = held;

  for (const schema::Parameter *parameter : *variant.parameters()) {
    if (parameter->kind() == schema::ParameterKind::Finishing) {
      dispatch.finishingField = parameter->offset();
      dispatch.finishingBlocks = count(variant.finishing_blocks(), 0);
      dispatch.prepares = dispatch.finishingBlocks == blocks;
    }
    if (parameter->kind() != schema::ParameterKind::Workspace)
      continue;
    const schema::WorkspaceArray &array =
        *variant.workspace()->Get(parameter->index());
    size_t bytes = count(array.bytes(), 0);
    dispatch.parts.push_back(
        {parameter->offset(), dispatch.workspaceBytes, bytes, array.zeroed()});
    overflows |= __builtin_add_overflow(dispatch.workspaceBytes,
                                        (bytes + kPartAlignment - 1) /
                                            kPartAlignment * kPartAlignment,
                                        &dispatch.workspaceBytes);
  }
  if (overflows)
    return "the size of its workspace overflows";
  if (dispatch.workspaceBytes > device.memoryBytes)
    return fmt::format(
        "it needs a workspace of {} bytes, but the device has {}",
        dispatch.workspaceBytes, device.memoryBytes);
  return dispatch;
}

void Dispatch::submit(Stream &stream, const driver::Program *program,
                      std::span<const std::byte> parameters) const {
  StreamState &queue = stateOf(stream);
  if (!hasWorkspace() && finishingBlocks == 0)
    return queue.submit(
        driver::Launch{program, parameters, workers, heldBytes});

  // The pool lends it again only to work that follows this. A recording keeps
  // its memory, so its launches share one workspace.
  Buffer own;
  Buffer &workspace = queue.recording() ? queue.recording()->workspace : own;
  if (workspace.bytes() < workspaceBytes)
    workspace = Buffer(stream, workspaceBytes);
  View whole =
      workspace.view(ElementType::U8, {static_cast<int64_t>(workspaceBytes)});
  queue.use(whole);

  alignas(std::max_align_t) std::array<std::byte, driver::kMaxParameterBytes>
      block;
  std::ranges::copy(parameters, block.begin());
  parameters = std::span(block).first(parameters.size());
  for (const Part &part : parts) {
    driver::Address address = addressOf(whole) + part.offset;
    std::memcpy(&block[part.field], &address, sizeof(address));
    if (part.zeroed && part.bytes != 0)
      queue.submit(driver::Fill{address, 0, part.bytes});
  }
  queue.submit(driver::Launch{program, parameters, workers, heldBytes});
  if (finishingBlocks != 0) {
    // Little-endian, so this is 1 at any width.
    block[finishingField] = std::byte{1};
    queue.submit(
        driver::Launch{program, parameters, finishingBlocks, heldBytes});
  }
}

} // namespace dspk::detail
