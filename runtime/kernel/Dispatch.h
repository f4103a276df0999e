// The commands that a launch comes to, and the memory that they borrow.

#ifndef DSPK_RUNTIME_KERNEL_DISPATCH_H
#define DSPK_RUNTIME_KERNEL_DISPATCH_H

#include "dspk/Stream.h"
#include "runtime/drivers/Driver.h"
#include "runtime/kernel/Expression.h"

namespace dspk::detail {

class Dispatch {
public:
  /// For a launch of `blocks`, or why `device` cannot hold its workspace.
  static std::variant<Dispatch, std::string>
  plan(const schema::Variant &variant, const Sizes &sizes, int64_t blocks,
       const DeviceInfo &device);

  /// The blocks that can run at once.
  int64_t countWorkers() const { return prepares ? finishingBlocks : workers; }
  bool hasWorkspace() const { return workspaceBytes != 0; }

  /// Queues the launch. `parameters` are aligned as a driver::Launch's.
  void submit(Stream &stream, const driver::Program *program,
              std::span<const std::byte> parameters) const;

private:
  /// An array of the workspace.
  struct Part {
    /// Of its address in the parameter block.
    uint16_t field = 0;
    size_t offset = 0, bytes = 0;
    bool zeroed = false;
  };

  int64_t workers = 0, finishingBlocks = 0;
  /// Whether the first dispatch only prepares for a second of all the blocks.
  bool prepares = false;
  uint32_t heldBytes = 0;
  uint16_t finishingField = 0;
  std::vector<Part> parts;
  size_t workspaceBytes = 0;
};

} // namespace dspk::detail

#endif // DSPK_RUNTIME_KERNEL_DISPATCH_H
