// How tests steer the double of libcuda or libamdhip64 that FakeGpu.cpp makes.

#ifndef DSPK_TESTS_DRIVERS_FAKEGPU_H
#define DSPK_TESTS_DRIVERS_FAKEGPU_H

#include <cstddef>

namespace dspk::test {

inline constexpr size_t kFakeMemoryBytes = 256 << 20;

/// What the double's symbol `fakeControls` returns. Not thread-safe.
struct FakeControls {
  int cards = 2;
  /// Unless negative, how many calls succeed before one returns `failure`.
  /// Calls that give something back are not counted, and never fail.
  int callsBeforeFailure = -1;
  int failure = 0;

  /// Allocations, modules, streams, events and graphs.
  int liveObjects = 0;
  int dispatches = 0;
  /// Calls that the real library would have refused.
  int misuses = 0;

  /// The card that this thread's calls go to, or -1.
  int (*currentCard)() = nullptr;
};

} // namespace dspk::test

#endif // DSPK_TESTS_DRIVERS_FAKEGPU_H
