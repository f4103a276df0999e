#include "runtime/support/Process.h"

#include <pthread.h>

namespace dspk::detail {

static constinit std::atomic<uint32_t> epoch = 1;
static constinit std::mutex tables;

// Registered before any static constructor can use the runtime.
[[gnu::constructor(101)]] static void watchForks() {
  pthread_atfork([] { tables.lock(); }, [] { tables.unlock(); },
                 [] {
                   ++epoch;
                   tables.unlock();
                 });
}

uint32_t forkEpoch() { return epoch.load(std::memory_order_relaxed); }

std::unique_lock<std::mutex> lockTables() { return std::unique_lock(tables); }

bool ForkSafeMutex::try_lock() {
  uint32_t now = forkEpoch();
  return lockedIn.exchange(now, std::memory_order_acquire) != now;
}

void ForkSafeMutex::lock() {
  while (!try_lock())
    lockedIn.wait(forkEpoch());
}

void ForkSafeMutex::unlock() {
  lockedIn = 0;
  lockedIn.notify_one();
}

static constinit std::atomic<void (*)()> interruptCheck = nullptr;

void setInterruptCheck(void (*check)()) { interruptCheck = check; }

void checkForInterrupt() {
  if (auto *check = interruptCheck.load(std::memory_order_relaxed))
    check();
}

} // namespace dspk::detail
