// What the models of a schedule's cost assume. These are round figures for
// recent x86 cores and NVIDIA multiprocessors; only their ratios matter, and
// the tuner has the last word.

#ifndef DSPK_PASSES_SEARCH_COSTS_H
#define DSPK_PASSES_SEARCH_COSTS_H

#include <algorithm>
#include <numeric>

namespace dspk::compiler {

namespace cpu {
constexpr double kArithmeticPerCycle = 2, kLoadsPerCycle = 2,
                 kIssuePerCycle = 4;
/// From one step of a carried value to the next.
constexpr double kLatency = 4;
/// Load slots for each element of a gather, and for a row at an unknown stride,
/// which costs an address and often a cache conflict.
constexpr double kGatherSlots = 2.5, kStridedRowSlots = 5;
/// To take a lane's index, guard and float out of their vectors, and
/// accumulate.
constexpr double kAccumulateSlots = 8;
/// The same for a whole vector of a square that is transposed in registers.
constexpr double kTransposeSlots = 6;
/// The same for a gather that is picked from a window, with its tests.
constexpr double kWindowSlots = 20;
constexpr double kBytesPerCycle = 8;
/// What starting a run of consecutive bytes costs, in bytes: the prefetcher
/// needs a few lines to follow it.
constexpr double kRunStartBytes = 384;
constexpr double kBlockCycles = 200;
/// Instructions with which a lane finds its place and tests its tile, and those
/// that it spends on the address of each access.
constexpr double kSetUpWork = 8, kAddressWork = 3;
/// What stays in the first cache beside the data, and the load slots of a
/// vector that does not.
constexpr double kNearBytes = 16 << 10, kFarSlots = 3;
} // namespace cpu

namespace gpu {
constexpr double kIssuePerCycle = 4, kLineBytes = 128, kSectorBytes = 32;
/// A multiprocessor's share of the memory's and the L2 cache's bandwidth.
constexpr double kBytesPerCycle = 13, kCachedBytesPerCycle = 32;
constexpr double kMemoryLatency = 500, kSharedLatency = 30, kBarrierCycles = 40;
/// The same for memory, while it is busy streaming.
constexpr double kBusyMemoryLatency = 1000;
/// Instructions for a global access with its address and guard.
constexpr double kGlobalAccessWork = 4;
/// Those that it takes on top, if data choose its place.
constexpr double kIrregularAccessWork = 4;
/// Registers that addresses and counters take.
constexpr double kSpareRegisters = 24;
constexpr double kRegisterFile = 65536, kSharedBytes = 200'000,
                 kMaxResident = 2048, kMaxBlocks = 32;
/// A multiprocessor is handed blocks no faster than one in so many cycles.
constexpr double kBlockCycles = 150;
/// Instructions that a thread spends finding its place.
constexpr double kSetUpWork = 60;
} // namespace gpu

/// Instructions that count and close a loop.
constexpr double kLoopWork = 2;
/// What each doubling of a body costs, in instruction cache and compile time.
constexpr double kBulkiness = 0.02;
/// The part of the lesser costs that the greatest fails to hide.
constexpr double kUnhidden = 0.25;

/// The time of costs that run side by side.
inline double overlap(std::initializer_list<double> costs) {
  double greatest = std::max(costs);
  return greatest +
         kUnhidden *
             (std::accumulate(costs.begin(), costs.end(), 0.0) - greatest);
}

} // namespace dspk::compiler

#endif // DSPK_PASSES_SEARCH_COSTS_H
