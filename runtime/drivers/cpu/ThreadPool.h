// Spreading a launch's blocks over the cores.

#ifndef DSPK_RUNTIME_DRIVERS_CPU_THREAD_POOL_H
#define DSPK_RUNTIME_DRIVERS_CPU_THREAD_POOL_H

#include "runtime/pack/Format.h"

#include <cstddef>

namespace dspk::cpu {

struct Job {
  schema::CpuEntry entry = nullptr;
  const void *parameters = nullptr;
  int64_t blocks = 0;
  size_t fastMemoryBytes = 0;
};

/// Runs every block, on this thread and up to threadLimit() - 1 others, and
/// returns when all are done. Jobs may run at once; one at a time has helpers.
void runJob(const Job &job);

} // namespace dspk::cpu

#endif // DSPK_RUNTIME_DRIVERS_CPU_THREAD_POOL_H
