# The headers alone: the loader is opened at run time.
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h
          HINTS $ENV{VULKAN_SDK}/include REQUIRED)
target_include_directories(dspk_runtime SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})

include(../gpu/Sources.cmake)
target_sources(dspk_runtime PRIVATE
  Adapter.cpp
  Context.cpp
  Encoder.cpp
  Instance.cpp
  LoopProbe.cpp
  Memory.cpp
  Pipeline.cpp
  PipelineCache.cpp
  Spirv.cpp
  Staging.cpp
  Timeline.cpp
  Timestamps.cpp
  VulkanDriver.cpp)
