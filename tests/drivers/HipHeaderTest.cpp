// Our declarations of HIP, against its headers.

#include "runtime/drivers/hip/HipApi.h"
#include "tests/drivers/SameAbi.h"

#include <gtest/gtest.h>

#if __has_include(<hip/hip_runtime_api.h>)
#define __HIP_PLATFORM_AMD__
// Leaves out the templates that overload hipMalloc and its kin.
#define __HIP_DISABLE_CPP_FUNCTIONS__
#include <hip/hip_runtime_api.h>

#if HIP_VERSION_MAJOR >= 6
// These headers rename the function and struct that we use to their successors.
#include <hip/hip_deprecated.h>
#undef hipGetDeviceProperties
#undef hipDeviceProp_t
#define hipGetDeviceProperties hipGetDevicePropertiesR0000
#define hipDeviceProp_t hipDeviceProp_tR0000
#endif

#pragma GCC diagnostic ignored "-Wdeprecated-declarations"

namespace dspk::driver::hip {

TEST(HipHeader, FunctionsAgree){
#define DSPK_SYMBOL(member, cuda, hip, ...)                                    \
  EXPECT_SAME_ABI(gpu::StreamApi::member, hip)
#include "runtime/drivers/gpu/StreamApi.def"
#define DSPK_SYMBOL(member, name, ...) EXPECT_SAME_ABI(HipApi::member, name)
#include "runtime/drivers/hip/HipApi.def"
}

TEST(HipHeader, PropertiesAgree) {
#define EXPECT_SAME_FIELD(field)                                               \
  EXPECT_EQ(offsetof(Properties, field), offsetof(hipDeviceProp_t, field));    \
  EXPECT_EQ(sizeof(Properties::field), sizeof(hipDeviceProp_t::field))
  EXPECT_SAME_FIELD(name);
  EXPECT_SAME_FIELD(totalGlobalMem);
  EXPECT_SAME_FIELD(sharedMemPerBlock);
  EXPECT_SAME_FIELD(warpSize);
  EXPECT_SAME_FIELD(maxThreadsPerBlock);
  EXPECT_SAME_FIELD(maxGridSize);
  EXPECT_SAME_FIELD(multiProcessorCount);
  EXPECT_SAME_FIELD(l2CacheSize);
  EXPECT_SAME_FIELD(gcnArchName);
  EXPECT_EQ(sizeof(Properties), sizeof(hipDeviceProp_t));
}

TEST(HipHeader, ConstantsAgree) {
  EXPECT_SAME_VALUE(Status::Success, hipSuccess);
  EXPECT_SAME_VALUE(Status::OutOfMemory, hipErrorOutOfMemory);
  EXPECT_SAME_VALUE(Status::NoDevice, hipErrorNoDevice);
  EXPECT_SAME_VALUE(Status::InvalidImage, hipErrorInvalidImage);
  EXPECT_SAME_VALUE(Status::NoBinaryForGpu, hipErrorNoBinaryForGpu);
  EXPECT_SAME_VALUE(Status::InvalidSource, hipErrorInvalidKernelFile);
  EXPECT_SAME_VALUE(Status::NotFound, hipErrorNotFound);
  EXPECT_SAME_VALUE(Status::NotReady, hipErrorNotReady);
  EXPECT_SAME_VALUE(Status::LaunchOutOfResources, hipErrorLaunchOutOfResources);
  EXPECT_SAME_VALUE(gpu::kPinnedPortable, hipHostMallocPortable);
  EXPECT_SAME_VALUE(gpu::kStreamNonBlocking, hipStreamNonBlocking);
  EXPECT_SAME_VALUE(gpu::kCaptureRelaxed, hipStreamCaptureModeRelaxed);
  EXPECT_SAME_VALUE(gpu::kFunctionMaxThreads,
                    HIP_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
}

} // namespace dspk::driver::hip

#else
TEST(HipHeader, Agrees) { GTEST_SKIP() << "HIP's headers are not installed"; }
#endif
