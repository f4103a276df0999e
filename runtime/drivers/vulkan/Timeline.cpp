#include "runtime/drivers/vulkan/Timeline.h"

#include "dspk/Error.h"

namespace dspk::driver::vulkan {

/// More spread the cost of a submission; fewer start the device sooner.
constexpr unsigned kBatchCommands = 64;

/// How long a batch gathers if nobody asks after it. A shorter delay starts the
/// device sooner, but more often parts a launch from the events that time it.
constexpr std::chrono::microseconds kSubmitDelay(500);

Timeline::Timeline(const Context &vk, const Fixtures &fixtures)
    : vk(vk), fixtures(fixtures) {
  VkSemaphoreTypeCreateInfo type = {
      .sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
      .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
  semaphore = vk.create(vk.vkCreateSemaphore, vk.vkDestroySemaphore,
                        {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type},
                        "create a semaphore");
  pool = vk.createCommandBuffers(VK_COMMAND_BUFFER_LEVEL_PRIMARY, buffers);
  submitter = std::thread([this] { submitOverdueBatches(); });
}

Timeline::~Timeline() {
  {
    std::lock_guard lock(mutex);
    stopping = true;
  }
  wakeSubmitter.notify_one();
  submitter.join();
  vk.vkQueueWaitIdle(vk.queue);
}

Encoder &Timeline::encoderForCommand() {
  // A command stays with the timestamps on both sides of it.
  if (batch && commands >= kBatchCommands && !endsInTimestamp)
    submit();
  Encoder &encoder = openBatch();
  ++commands;
  endsInTimestamp = false;
  return encoder;
}

Ticket Timeline::recordTimestamp(VkQueryPool queries, uint32_t index) {
  std::lock_guard lock(mutex);
  openBatch().writeTimestamp(queries, index);
  endsInTimestamp = true;
  return submitted + 1;
}

Encoder &Timeline::openBatch() {
  if (batch)
    return *batch;
  rethrowFailure();
  Ticket ticket = submitted + 1;
  if (ticket > kBatches)
    waitForSubmitted(ticket - kBatches);

  VkCommandBuffer buffer = buffers[ticket % kBatches];
  VkCommandBufferBeginInfo info = {
      .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO,
      .flags = VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT};
  check(vk.vkBeginCommandBuffer(buffer, &info), "start a command buffer");
  batch.emplace(vk, fixtures, buffer).barrier();
  commands = 0;
  deadline = std::chrono::steady_clock::now() + kSubmitDelay;
  if (submitterIsIdle)
    wakeSubmitter.notify_one();
  return *batch;
}

void Timeline::submit() {
  batch->hostBarrier();
  batch.reset();

  Ticket ticket = submitted + 1;
  VkCommandBuffer buffer = buffers[ticket % kBatches];
  VkSemaphore signalled = semaphore.get();
  VkTimelineSemaphoreSubmitInfo values = {
      .sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
      .signalSemaphoreValueCount = 1,
      .pSignalSemaphoreValues = &ticket};
  VkSubmitInfo info = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                       .pNext = &values,
                       .commandBufferCount = 1,
                       .pCommandBuffers = &buffer,
                       .signalSemaphoreCount = 1,
                       .pSignalSemaphores = &signalled};
  try {
    check(vk.vkEndCommandBuffer(buffer), "record the queued work");
    check(vk.vkQueueSubmit(vk.queue, 1, &info, VK_NULL_HANDLE),
          "submit the queued work");
    submitted = ticket;
  } catch (const Error &error) {
    // Even a lack of memory is final here, for accepted work is gone.
    failure =
        std::make_exception_ptr(Error(ErrorCode::DeviceFailure, error.what()));
  }
}

void Timeline::rethrowFailure() const {
  if (failure)
    std::rethrow_exception(failure);
}

void Timeline::flush(Ticket ticket) {
  std::lock_guard lock(mutex);
  if (batch && ticket > submitted)
    submit();
  rethrowFailure();
}

void Timeline::wait(Ticket ticket) {
  flush(ticket);
  waitForSubmitted(ticket);
}

void Timeline::waitForSubmitted(Ticket ticket) const {
  VkSemaphore awaited = semaphore.get();
  VkSemaphoreWaitInfo info = {.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                              .semaphoreCount = 1,
                              .pSemaphores = &awaited,
                              .pValues = &ticket};
  VkResult result = VK_TIMEOUT;
  while (result == VK_TIMEOUT)
    result = vk.vkWaitSemaphores(vk.device, &info, UINT64_MAX);
  check(result, "finish the queued work");
}

Ticket Timeline::finished() const {
  Ticket ticket = 0;
  check(vk.vkGetSemaphoreCounterValue(vk.device, semaphore.get(), &ticket),
        "finish the queued work");
  return ticket;
}

void Timeline::submitOverdueBatches() {
  std::unique_lock lock(mutex);
  while (!stopping) {
    submitterIsIdle = !batch;
    if (!batch)
      wakeSubmitter.wait(lock);
    else if (auto due = deadline; std::chrono::steady_clock::now() < due)
      wakeSubmitter.wait_until(lock, due);
    else
      submit();
  }
}

} // namespace dspk::driver::vulkan
