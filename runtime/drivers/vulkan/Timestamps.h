// Events, as timestamp queries on a device's timeline.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_TIMESTAMPS_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_TIMESTAMPS_H

#include "runtime/drivers/vulkan/Timeline.h"

#include <deque>

namespace dspk::driver::vulkan {

/// One signal of an event.
struct Timestamp {
  VkQueryPool pool = VK_NULL_HANDLE;
  uint32_t index = 0;
  Ticket ticket = 0;
};

/// Lends out queries. One cannot be rewritten while it is pending, so every
/// signal takes another. Thread-safe.
class Timestamps {
public:
  Timestamps(const Context &vk, Timeline &timeline)
      : vk(vk), timeline(timeline) {}

  /// Queues the writing of a timestamp.
  Timestamp record();
  /// It may still be pending.
  void release(Timestamp timestamp);
  /// Both have been written.
  double secondsBetween(Timestamp start, Timestamp stop) const;

private:
  Timestamp take();
  uint64_t read(Timestamp timestamp) const;

  const Context &vk;
  Timeline &timeline;
  std::mutex mutex;
  std::vector<Owned<VkQueryPool>> pools;
  /// Roughly oldest first.
  std::deque<Timestamp> spare;
};

class TimestampEvent final : public Event {
public:
  TimestampEvent(Timestamps &timestamps, Timeline &timeline)
      : timestamps(timestamps), timeline(timeline) {}
  ~TimestampEvent() override;

  Ticket signal();
  Ticket ticket() const { return latest().ticket; }

  bool isDone() override;
  void synchronize() override { timeline.wait(ticket()); }
  double secondsSince(Event &start) override;

private:
  Timestamp latest() const;

  Timestamps &timestamps;
  Timeline &timeline;
  mutable std::mutex mutex;
  Timestamp timestamp;
};

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_TIMESTAMPS_H
