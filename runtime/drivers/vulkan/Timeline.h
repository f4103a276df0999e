// The one sequence of all the work on a device.
//
// A submission costs ten or more times what recording a command does, and
// leaves a gap on the device. So commands gather in a batch, which is submitted
// when it is full, when someone asks after it, or after a short delay. Batches
// are numbered, and a timeline semaphore holds the number of the last to
// finish.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_TIMELINE_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_TIMELINE_H

#include "runtime/drivers/vulkan/Encoder.h"

#include <array>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>

namespace dspk::driver::vulkan {

/// The number of a batch. Batch 0 has always finished.
using Ticket = uint64_t;

/// Thread-safe.
class Timeline {
public:
  Timeline(const Context &vk, const Fixtures &fixtures);
  ~Timeline();

  /// Adds the command that `write(Encoder &)` writes.
  template <typename Write>
  Ticket record(Write write) {
    std::lock_guard lock(mutex);
    write(encoderForCommand());
    return submitted + 1;
  }

  Ticket recordTimestamp(VkQueryPool pool, uint32_t index);

  /// Starts the batch, if it is still gathering.
  void flush(Ticket ticket);
  void wait(Ticket ticket);
  /// The last batch that has finished.
  Ticket finished() const;

private:
  /// Batches under way before recording blocks. More let the host run further
  /// ahead, and hold more of the driver's memory.
  static constexpr size_t kBatches = 32;

  // These need the lock.
  Encoder &encoderForCommand();
  Encoder &openBatch();
  void submit();
  void rethrowFailure() const;

  void waitForSubmitted(Ticket ticket) const;
  void submitOverdueBatches();

  const Context &vk;
  const Fixtures &fixtures;
  Owned<VkSemaphore> semaphore;
  std::array<VkCommandBuffer, kBatches> buffers = {};
  Owned<VkCommandPool> pool;

  std::mutex mutex;
  Ticket submitted = 0;
  /// Present while batch `submitted + 1` gathers.
  std::optional<Encoder> batch;
  std::chrono::steady_clock::time_point deadline;
  unsigned commands = 0;
  bool endsInTimestamp = false;
  /// Once a batch is lost, no later result can be trusted.
  std::exception_ptr failure;

  bool stopping = false;
  bool submitterIsIdle = false;
  std::condition_variable wakeSubmitter;
  std::thread submitter;
};

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_TIMELINE_H
