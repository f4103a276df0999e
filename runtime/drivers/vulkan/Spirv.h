// The little of SPIR-V's binary form that the driver reads and writes.

#ifndef DSPK_RUNTIME_DRIVERS_VULKAN_SPIRV_H
#define DSPK_RUNTIME_DRIVERS_VULKAN_SPIRV_H

#include "runtime/drivers/Driver.h"

namespace dspk::driver::vulkan {

namespace spirv {

inline constexpr uint32_t kMagic = 0x07230203;
inline constexpr uint32_t kHeaderWords = 5;
inline constexpr uint32_t kGlCompute = 5;
inline constexpr uint32_t kLocalSize = 17;

enum Opcode : uint32_t {
  OpMemoryModel = 14,
  OpEntryPoint = 15,
  OpExecutionMode = 16,
  OpCapability = 17,
  OpTypeVoid = 19,
  OpTypeBool = 20,
  OpTypeInt = 21,
  OpTypeStruct = 30,
  OpTypePointer = 32,
  OpTypeFunction = 33,
  OpConstant = 43,
  OpFunction = 54,
  OpFunctionEnd = 56,
  OpVariable = 59,
  OpLoad = 61,
  OpStore = 62,
  OpDecorate = 71,
  OpMemberDecorate = 72,
  OpCompositeExtract = 81,
  OpConvertUToPtr = 120,
  OpIAdd = 128,
  OpULessThan = 176,
  OpPhi = 245,
  OpLoopMerge = 246,
  OpLabel = 248,
  OpBranch = 249,
  OpBranchConditional = 250,
  OpReturn = 253,
};

} // namespace spirv

/// Returns the words of `code`. Throws ErrorCode::InvalidData unless they are
/// whole instructions, and have the entry point and workgroup size that `code`
/// claims. Vulkan drivers check none of this.
std::span<const uint32_t> checkSpirv(const Code &code);

} // namespace dspk::driver::vulkan

#endif // DSPK_RUNTIME_DRIVERS_VULKAN_SPIRV_H
