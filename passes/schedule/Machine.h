// What the passes know of a device.

#ifndef DSPK_PASSES_SCHEDULE_MACHINE_H
#define DSPK_PASSES_SCHEDULE_MACHINE_H

#include <cstdint>

namespace dspk::compiler {

struct Machine {
  bool isGpu = false;
  bool hasFma = true;
  /// Whether a device may round a multiply-add twice all the same. Such a GPU
  /// may also flush subnormal numbers.
  bool mayUnfuse = false;
  bool hasScatter = false;
  /// A CPU's vector register, or a GPU thread's widest access.
  int64_t vectorBytes = 16;
  /// A CPU's vector registers, or a GPU thread's 32-bit ones.
  int64_t registers = 16;
  /// What a block may stage: shared memory, or a share of a core's L2 cache.
  int64_t fastMemoryBytes = 0;
  /// What a block may have if the launch sizes its scratch; and whether a
  /// launch can then take no more than it needs.
  int64_t heldBytes = 0;
  bool sizesFastMemory = false;
  /// The scratch that a lane may keep in memory of its own.
  int64_t privateMemoryBytes = 0;
  /// The threads that a GPU runs in step; a guess where devices differ.
  int64_t subgroupSize = 1;
  bool subgroupsDiffer = false;
  /// Whether a subgroup can fold a word in one instruction, and whether it can
  /// multiply matrices so.
  bool foldsSubgroups = false, hasMatrixUnits = false;
  /// Whether those units beat its fused multiply-adds at floats, even with
  /// three products for one. Those of cards for graphics may be no faster.
  bool hasFastMatrixUnits = false;
  /// Whether four subgroups can also multiply together, while they do other
  /// work.
  bool groupsMatrixUnits = false;
  /// A GPU block with fewer lanes gets idle threads.
  int64_t minThreads = 1;
  int64_t maxThreads = 1;
  /// The cores or multiprocessors of a typical device, to rank schedules by.
  int64_t units = 1;
};

} // namespace dspk::compiler

#endif // DSPK_PASSES_SCHEDULE_MACHINE_H
