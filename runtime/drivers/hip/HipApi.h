// What the HIP driver needs beyond the stream API.

#ifndef DSPK_RUNTIME_DRIVERS_HIP_HIPAPI_H
#define DSPK_RUNTIME_DRIVERS_HIP_HIPAPI_H

#include "runtime/drivers/gpu/StreamApi.h"

namespace dspk::driver::hip {

using gpu::Handle;
using gpu::Status;

/// ROCm 5's hipDeviceProp_t. Later versions changed the struct, but their
/// symbol `hipGetDeviceProperties` still fills this one.
struct Properties {
  char name[256];
  size_t totalGlobalMem;
  size_t sharedMemPerBlock;
  int regsPerBlock;
  int warpSize;
  int maxThreadsPerBlock;
  int maxThreadsDim[3];
  int maxGridSize[3];
  std::byte clocksToCapability[28];
  int multiProcessorCount;
  int l2CacheSize;
  std::byte occupancyToGcnArch[52];
  char gcnArchName[256];
  std::byte rest[140];
};

struct HipApi {
#define DSPK_SYMBOL(member, name, Result, ...) Result (*member)(__VA_ARGS__);
#include "runtime/drivers/hip/HipApi.def"
};

} // namespace dspk::driver::hip

#endif // DSPK_RUNTIME_DRIVERS_HIP_HIPAPI_H
