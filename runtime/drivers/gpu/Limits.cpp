#include "runtime/drivers/gpu/Limits.h"

#include "runtime/support/Diagnostics.h"

#include <bit>

namespace dspk::driver {

static const char *describeFeature(uint32_t feature) {
  switch (feature) {
  case kFloat64:
    return "64-bit floats";
  case kInt16:
    return "16-bit integers";
  case kInt8:
    return "8-bit integers";
  case kSubgroupShuffle:
    return "subgroup shuffles";
  case kInt64Atomics:
    return "64-bit atomics";
  case kGroupedProducts:
    return "the matrix instructions of sm_90a";
  default:
    return "a feature unknown to this version of dspk";
  }
}

std::string Limits::whyUnfit(const Requirements &requirements) const {
  if (uint32_t missing = requirements.features & ~features)
    return fmt::format("it needs {}, which the device lacks",
                       describeFeature(1U << std::countr_zero(missing)));
  if (requirements.threads > threads)
    return fmt::format(
        "it needs workgroups of {} threads, and the device allows {}",
        requirements.threads, threads);
  if (requirements.fastMemoryBytes > fastMemoryBytes)
    return fmt::format(
        "it needs {} bytes of shared memory, and the device has {}",
        requirements.fastMemoryBytes, fastMemoryBytes);

  uint32_t size = requirements.subgroupSize;
  if (size == 0 || (std::has_single_bit(size) && minSubgroupSize <= size &&
                    size <= maxSubgroupSize))
    return "";
  std::string offered = std::to_string(minSubgroupSize);
  if (maxSubgroupSize != minSubgroupSize)
    offered += fmt::format(" to {}", maxSubgroupSize);
  return fmt::format("it needs subgroups of {}, and the device's have {}", size,
                     offered);
}

void requireFit(const Device &device, const Code &code) {
  std::string reason = device.whyUnfit(code.requirements, /*iterations=*/0);
  if (!reason.empty())
    detail::fail(ErrorCode::Unsupported, "cannot load '{}': {}", code.entry,
                 reason);
}

} // namespace dspk::driver
