# dspk::runtime: loads packs and runs their kernels. It links no LLVM.

add_subdirectory(pack)

find_package(Threads REQUIRED)
find_package(fmt REQUIRED)
find_package(zstd CONFIG REQUIRED)

add_library(dspk_runtime STATIC
  device/Buffer.cpp
  device/Copy.cpp
  device/Device.cpp
  device/ElementType.cpp
  device/Geometry.cpp
  device/HostCopy.cpp
  device/MemoryPool.cpp
  device/RecentUse.cpp
  device/RecordedWork.cpp
  device/Registry.cpp
  device/Stream.cpp
  device/View.cpp
  kernel/Call.cpp
  kernel/Dispatch.cpp
  kernel/Expression.cpp
  kernel/Fit.cpp
  kernel/Form.cpp
  kernel/Kernel.cpp
  kernel/KernelState.cpp
  kernel/Launch.cpp
  kernel/Outputs.cpp
  kernel/Pack.cpp
  kernel/Packing.cpp
  kernel/Validate.cpp
  support/Diagnostics.cpp
  support/Files.cpp
  support/Hash.cpp
  support/JsonLimits.cpp
  support/Process.cpp
  tuner/Account.cpp
  tuner/Audit.cpp
  tuner/Cache.cpp
  tuner/CacheFiles.cpp
  tuner/CacheFormat.cpp
  tuner/Contest.cpp
  tuner/Forecast.cpp
  tuner/Judge.cpp
  tuner/Laps.cpp
  tuner/Measuring.cpp
  tuner/Plan.cpp
  tuner/Race.cpp
  tuner/Search.cpp
  tuner/Settings.cpp
  tuner/Trial.cpp
  tuner/Tuner.cpp
  tuner/VariantContest.cpp
  verify/Layout.cpp
  verify/Noise.cpp
  verify/PlacedArray.cpp
  verify/Results.cpp)
add_library(dspk::runtime ALIAS dspk_runtime)
set_target_properties(dspk_runtime PROPERTIES EXPORT_NAME runtime)
target_compile_features(dspk_runtime PUBLIC cxx_std_20)
target_include_directories(dspk_runtime PUBLIC
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
  $<INSTALL_INTERFACE:include>)

# FlatBuffers, xxHash and nlohmann-json are used as headers only. Naming the
# schema's folders, not its target, keeps it out of the installed package.
add_dependencies(dspk_runtime dspk_schema)
target_include_directories(dspk_runtime PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(dspk_runtime SYSTEM PRIVATE ${PROJECT_BINARY_DIR})
target_link_libraries(dspk_runtime PRIVATE
  fmt::fmt zstd::libzstd_shared Threads::Threads ${CMAKE_DL_LIBS})

# Each driver adds its sources to dspk_runtime.
foreach(driver cpu cuda hip vulkan)
  add_subdirectory(drivers/${driver})
endforeach()
