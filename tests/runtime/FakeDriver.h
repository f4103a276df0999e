// A GPU for tests, which runs CPU code on host memory.
//
// Its queues run nothing until they must, which exposes any missing wait. Its
// clock advances only by the `cost` of each block, so timings are exact.

#ifndef DSPK_TESTS_RUNTIME_FAKE_DRIVER_H
#define DSPK_TESTS_RUNTIME_FAKE_DRIVER_H

#include <cstdint>
#include <map>
#include <set>

namespace dspk::test {

/// The most loop iterations that the fake GPU accepts.
inline constexpr int64_t kFakeIterationLimit = 1000;

/// Shared by the devices: fake:0 is software, fake:1 and fake:2 are different
/// cards of one architecture, and fake:3 is unavailable.
struct FakeGpu {
  /// Registers the driver on first use.
  static FakeGpu &instance();
  /// Restores the settings and zeroes the counts.
  void reset();

  uint64_t capacity = UINT64_MAX;
  /// Variants of these costs fail to load.
  std::set<unsigned> unloadable;
  /// One in so many launches is three times slower; 0 for none.
  unsigned noisePeriod = 0;
  /// Unless negative, how many calls succeed before the device is lost. Pending
  /// work is then dropped, and every call fails.
  int callsBeforeLoss = -1;
  /// Takes whatever code the CPU does, with loops of any length.
  bool runsHostPacks = false;

  /// By cost.
  std::map<unsigned, unsigned> launches;
  unsigned loads = 0;
  unsigned transfers = 0;
  unsigned replays = 0;
  unsigned synchronizations = 0;
  int64_t largestGrid = 0;
  uint64_t allocatedBytes = 0;
};

} // namespace dspk::test

#endif // DSPK_TESTS_RUNTIME_FAKE_DRIVER_H
