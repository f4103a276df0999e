// Our declarations of CUDA's driver API, against cuda.h.

#include "runtime/drivers/cuda/CudaApi.h"
#include "tests/drivers/SameAbi.h"

#include <gtest/gtest.h>

#if __has_include(<cuda.h>)
#include <cuda.h>

namespace dspk::driver::cuda {

TEST(CudaHeader, FunctionsAgree){
#define DSPK_SYMBOL(member, cuda, hip, ...)                                    \
  EXPECT_SAME_ABI(gpu::StreamApi::member, cuda)
#include "runtime/drivers/gpu/StreamApi.def"
#define DSPK_SYMBOL(member, name, ...) EXPECT_SAME_ABI(CudaApi::member, name)
#include "runtime/drivers/cuda/CudaApi.def"
}

/// The header renames a function when it has a newer version, and the plain
/// name then keeps an old ABI, such as one with 32-bit addresses.
TEST(CudaHeader, SymbolsAreTheNewestVersions) {
  auto expectNewest = [](std::string_view ours, std::string_view newest) {
    // The same but for its errors, and absent from drivers before CUDA 12.8.
    if (newest != "cuEventElapsedTime_v2") {
      EXPECT_EQ(ours, newest);
    }
  };
#define DSPK_QUOTE(name) #name
#define DSPK_SYMBOL(member, name, ...) expectNewest(#name, DSPK_QUOTE(name));
#include "runtime/drivers/gpu/StreamApi.def"
#define DSPK_SYMBOL(member, name, ...) expectNewest(#name, DSPK_QUOTE(name));
#include "runtime/drivers/cuda/CudaApi.def"
}

TEST(CudaHeader, ConstantsAgree) {
  EXPECT_SAME_VALUE(Status::Success, CUDA_SUCCESS);
  EXPECT_SAME_VALUE(Status::OutOfMemory, CUDA_ERROR_OUT_OF_MEMORY);
  EXPECT_SAME_VALUE(Status::NoDevice, CUDA_ERROR_NO_DEVICE);
  EXPECT_SAME_VALUE(Status::InvalidImage, CUDA_ERROR_INVALID_IMAGE);
  EXPECT_SAME_VALUE(Status::NoBinaryForGpu, CUDA_ERROR_NO_BINARY_FOR_GPU);
  EXPECT_SAME_VALUE(Status::InvalidSource, CUDA_ERROR_INVALID_PTX);
  EXPECT_SAME_VALUE(Status::NotFound, CUDA_ERROR_NOT_FOUND);
  EXPECT_SAME_VALUE(Status::NotReady, CUDA_ERROR_NOT_READY);
  EXPECT_SAME_VALUE(Status::LaunchOutOfResources,
                    CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
  EXPECT_SAME_VALUE(gpu::kPinnedPortable, CU_MEMHOSTALLOC_PORTABLE);
  EXPECT_SAME_VALUE(gpu::kStreamNonBlocking, CU_STREAM_NON_BLOCKING);
  EXPECT_SAME_VALUE(gpu::kCaptureRelaxed, CU_STREAM_CAPTURE_MODE_RELAXED);
  EXPECT_SAME_VALUE(gpu::kFunctionMaxThreads,
                    CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_SAME_VALUE(Status::StubLibrary, CUDA_ERROR_STUB_LIBRARY);
  EXPECT_SAME_VALUE(Status::UnsupportedPtxVersion,
                    CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
  EXPECT_SAME_VALUE(kComputeProhibited, CU_COMPUTEMODE_PROHIBITED);
  EXPECT_SAME_VALUE(kJitErrorLog, CU_JIT_ERROR_LOG_BUFFER);
  EXPECT_SAME_VALUE(kJitErrorLogBytes, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES);
  EXPECT_SAME_VALUE(Attribute::MaxThreadsPerBlock,
                    CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
  EXPECT_SAME_VALUE(Attribute::MaxGridX, CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X);
  EXPECT_SAME_VALUE(Attribute::MaxSharedMemoryPerBlock,
                    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK);
  EXPECT_SAME_VALUE(Attribute::MaxSharedMemoryOnRequest,
                    CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  EXPECT_SAME_VALUE(kFunctionMaxDynamicShared,
                    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  EXPECT_SAME_VALUE(Attribute::WarpSize, CU_DEVICE_ATTRIBUTE_WARP_SIZE);
  EXPECT_SAME_VALUE(Attribute::Multiprocessors,
                    CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  EXPECT_SAME_VALUE(Attribute::ComputeMode, CU_DEVICE_ATTRIBUTE_COMPUTE_MODE);
  EXPECT_SAME_VALUE(Attribute::L2CacheBytes, CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  EXPECT_SAME_VALUE(Attribute::CapabilityMajor,
                    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR);
  EXPECT_SAME_VALUE(Attribute::CapabilityMinor,
                    CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
}

} // namespace dspk::driver::cuda

#else
TEST(CudaHeader, Agrees) { GTEST_SKIP() << "cuda.h is not installed"; }
#endif
