#include "runtime/drivers/vulkan/Timestamps.h"

#include <utility>

namespace dspk::driver::vulkan {

/// Queries made at a time. More make growth rarer, and idle more of them.
constexpr uint32_t kPoolQueries = 64;

Timestamp Timestamps::take() {
  std::lock_guard lock(mutex);
  if (spare.empty() || spare.front().ticket > timeline.finished()) {
    pools.push_back(
        vk.create(vk.vkCreateQueryPool, vk.vkDestroyQueryPool,
                  {.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                   .queryCount = kPoolQueries},
                  "create an event"));
    for (uint32_t index = 0; index < kPoolQueries; ++index)
      spare.push_front({pools.back().get(), index});
  }
  Timestamp timestamp = spare.front();
  spare.pop_front();
  // On the host, since a reset on the device would be timed with the work.
  vk.vkResetQueryPool(vk.device, timestamp.pool, timestamp.index, 1);
  return timestamp;
}

Timestamp Timestamps::record() {
  Timestamp timestamp = take();
  timestamp.ticket = timeline.recordTimestamp(timestamp.pool, timestamp.index);
  return timestamp;
}

void Timestamps::release(Timestamp timestamp) {
  std::lock_guard lock(mutex);
  if (timestamp.pool)
    spare.push_back(timestamp);
}

uint64_t Timestamps::read(Timestamp timestamp) const {
  uint64_t ticks = 0;
  check(vk.vkGetQueryPoolResults(vk.device, timestamp.pool, timestamp.index, 1,
                                 sizeof(ticks), &ticks, sizeof(ticks),
                                 VK_QUERY_RESULT_64_BIT |
                                     VK_QUERY_RESULT_WAIT_BIT),
        "time two events");
  return ticks;
}

double Timestamps::secondsBetween(Timestamp start, Timestamp stop) const {
  // The counter may be narrow and wrap, so extend the sign of the difference.
  unsigned unused = 64 - vk.adapter.timestampBits;
  int64_t ticks =
      static_cast<int64_t>((read(stop) - read(start)) << unused) >> unused;
  return static_cast<double>(ticks) *
         vk.adapter.properties.limits.timestampPeriod * 1e-9;
}

TimestampEvent::~TimestampEvent() { timestamps.release(timestamp); }

Timestamp TimestampEvent::latest() const {
  std::lock_guard lock(mutex);
  return timestamp;
}

Ticket TimestampEvent::signal() {
  std::lock_guard lock(mutex);
  timestamps.release(std::exchange(timestamp, timestamps.record()));
  return timestamp.ticket;
}

bool TimestampEvent::isDone() {
  Ticket awaited = ticket();
  timeline.flush(awaited);
  return timeline.finished() >= awaited;
}

double TimestampEvent::secondsSince(Event &start) {
  return timestamps.secondsBetween(
      static_cast<TimestampEvent &>(start).latest(), latest());
}

} // namespace dspk::driver::vulkan
