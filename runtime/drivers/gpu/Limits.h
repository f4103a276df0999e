// What a GPU offers to one workgroup.

#ifndef DSPK_RUNTIME_DRIVERS_GPU_LIMITS_H
#define DSPK_RUNTIME_DRIVERS_GPU_LIMITS_H

#include "runtime/drivers/Driver.h"

namespace dspk::driver {

struct Limits {
  uint32_t threads = 0;
  uint32_t fastMemoryBytes = 0;
  /// The subgroup sizes that code may assume: the powers of two in this range.
  uint32_t minSubgroupSize = 0;
  uint32_t maxSubgroupSize = 0;
  uint32_t features = 0;

  /// As Device::whyUnfit.
  std::string whyUnfit(const Requirements &requirements) const;
};

/// Throws ErrorCode::Unsupported unless `device` can hold `code`. Vendors'
/// drivers may crash on, or miscompile, code that exceeds their limits.
void requireFit(const Device &device, const Code &code);

} // namespace dspk::driver

#endif // DSPK_RUNTIME_DRIVERS_GPU_LIMITS_H
