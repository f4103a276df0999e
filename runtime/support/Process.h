// Locks that a child of fork() can still take.

#ifndef DSPK_RUNTIME_SUPPORT_PROCESS_H
#define DSPK_RUNTIME_SUPPORT_PROCESS_H

#include <atomic>
#include <cstdint>
#include <mutex>

namespace dspk::detail {

/// Positive, and different in a child from what it was in the parent.
uint32_t forkEpoch();

/// Guards the runtime's tables. fork() takes it too, so a child finds them
/// whole. Hold it briefly, and call no driver and take no other lock under it.
[[nodiscard]] std::unique_lock<std::mutex> lockTables();

/// Has each launch call `check` first, on the launching thread. It may throw,
/// to end a long library call early; like any failure, that leaves the call's
/// outputs undefined and everything else usable.
void setInterruptCheck(void (*check)());
void checkForInterrupt();

/// For slow work, which fork() must not wait for. A child finds it unlocked,
/// so it must guard nothing that the child needs to be whole.
class ForkSafeMutex {
public:
  bool try_lock();
  void lock();
  void unlock();

private:
  /// The epoch in which it was locked, or 0.
  std::atomic<uint32_t> lockedIn = 0;
};

} // namespace dspk::detail

#endif // DSPK_RUNTIME_SUPPORT_PROCESS_H
