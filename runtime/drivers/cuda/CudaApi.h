// What the CUDA driver needs beyond the stream API.

#ifndef DSPK_RUNTIME_DRIVERS_CUDA_CUDAAPI_H
#define DSPK_RUNTIME_DRIVERS_CUDA_CUDAAPI_H

#include "runtime/drivers/gpu/StreamApi.h"

namespace dspk::driver::cuda {

using gpu::Handle;
using gpu::Status;

enum class Attribute : int {
  MaxThreadsPerBlock = 1,
  MaxGridX = 5,
  MaxSharedMemoryPerBlock = 8,
  WarpSize = 10,
  Multiprocessors = 16,
  ComputeMode = 20,
  L2CacheBytes = 38,
  CapabilityMajor = 75,
  CapabilityMinor = 76,
  MaxSharedMemoryOnRequest = 97,
};

inline constexpr int kComputeProhibited = 2;
inline constexpr int kFunctionMaxDynamicShared = 8;
inline constexpr int kJitErrorLog = 5;
inline constexpr int kJitErrorLogBytes = 6;

struct CudaApi {
#define DSPK_SYMBOL(member, name, ...) Status (*member)(__VA_ARGS__);
#include "runtime/drivers/cuda/CudaApi.def"
};

} // namespace dspk::driver::cuda

#endif // DSPK_RUNTIME_DRIVERS_CUDA_CUDAAPI_H
