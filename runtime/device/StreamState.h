// What a Stream stands for.

#ifndef DSPK_RUNTIME_DEVICE_STREAM_STATE_H
#define DSPK_RUNTIME_DEVICE_STREAM_STATE_H

#include "dspk/View.h"
#include "runtime/drivers/Driver.h"
#include "runtime/support/Process.h"

namespace dspk::detail {

struct RecordedWorkState;

/// Sole use of a queue, for a scope. False if the stream is closed.
class LockedQueue {
public:
  LockedQueue(std::unique_lock<ForkSafeMutex> lock, driver::Queue *queue)
      : lock(std::move(lock)), queue(queue) {}

  explicit operator bool() const { return queue != nullptr; }
  driver::Queue *operator->() const { return queue; }

private:
  std::unique_lock<ForkSafeMutex> lock;
  driver::Queue *queue;
};

class StreamState : public std::enable_shared_from_this<StreamState> {
public:
  StreamState(DeviceState &device, std::unique_ptr<driver::Queue> queue)
      : device(device), backend(std::move(queue)) {}

  /// Throws unless the device is usable.
  LockedQueue queue();

  /// Queues the command, or adds it to this thread's recording.
  void submit(const driver::Command &command);
  /// Tells the pool and any recording that the next command uses `view`.
  void use(const View &view);

  /// What this thread is recording on this stream, or null.
  RecordedWorkState *recording() const;
  /// Throws if there is such a recording, which cannot hold `action`.
  void checkNotRecording(std::string_view action) const;

  /// Waits for all queued work, for callers that cannot report a failure.
  void drain() noexcept;
  /// Drains the stream and frees its queue, when its last handle goes.
  void close() noexcept;
  bool isClosed() const { return closed; }

  DeviceState &device;

private:
  ForkSafeMutex mutex;
  std::unique_ptr<driver::Queue> backend;
  std::atomic<bool> closed = false;
};

} // namespace dspk::detail

#endif // DSPK_RUNTIME_DEVICE_STREAM_STATE_H
