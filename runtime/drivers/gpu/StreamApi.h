// The stream API: the part that CUDA's driver API and HIP have in common,
// declared here so that building needs neither toolkit.

#ifndef DSPK_RUNTIME_DRIVERS_GPU_STREAMAPI_H
#define DSPK_RUNTIME_DRIVERS_GPU_STREAMAPI_H

#include "runtime/drivers/Driver.h"

namespace dspk::driver::gpu {

/// A context, stream, event, module, function or graph.
using Handle = void *;

/// A CUresult or hipError_t. Those that both have, they number alike.
enum class Status : int {
  Success = 0,
  OutOfMemory = 2,
  NoDevice = 100,
  InvalidImage = 200,
  NoBinaryForGpu = 209,
  InvalidSource = 218,
  NotFound = 500,
  NotReady = 600,
  LaunchOutOfResources = 701,

  // CUDA only.
  StubLibrary = 34,
  UnsupportedPtxVersion = 222,
};

inline constexpr unsigned kPinnedPortable = 1;
inline constexpr unsigned kStreamNonBlocking = 1;
inline constexpr int kCaptureRelaxed = 2;
inline constexpr int kFunctionMaxThreads = 0;

struct StreamApi {
#define DSPK_SYMBOL(member, cuda, hip, ...) Status (*member)(__VA_ARGS__);
#include "runtime/drivers/gpu/StreamApi.def"
};

} // namespace dspk::driver::gpu

#endif // DSPK_RUNTIME_DRIVERS_GPU_STREAMAPI_H
