# dspk-driver-tests runs on every device that it finds. To run it on another
# machine, copy it with the folder driver-fixtures beside it.

set(fixtures ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/driver-fixtures)

add_executable(dspk-driver-tests
  ConformanceTest.cpp
  CudaHeaderTest.cpp
  ForeignContextTest.cpp
  Harness.cpp
  HipHeaderTest.cpp
  LimitsTest.cpp
  StreamDeviceTest.cpp
  VulkanTest.cpp)
target_include_directories(dspk-driver-tests PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(dspk-driver-tests PRIVATE
  dspk::runtime GTest::gtest_main ${CMAKE_DL_LIBS})
# Optimizing would double the build's time to save a moment of the run's.
target_compile_options(dspk-driver-tests PRIVATE -O0)

# The vendors' own headers and libraries, where they are installed.
set(cuda_roots $ENV{CUDA_PATH} /usr/local/cuda)
set(rocm_roots $ENV{ROCM_PATH} /opt/rocm)
find_path(CUDA_HEADERS cuda.h HINTS ${cuda_roots} PATH_SUFFIXES include)
find_path(HIP_HEADERS hip/hip_runtime_api.h HINTS ${rocm_roots}
          PATH_SUFFIXES include)
find_file(CUDA_STUB lib64/stubs/libcuda.so HINTS ${cuda_roots})
find_library(REAL_HIP amdhip64 HINTS ${rocm_roots} PATH_SUFFIXES lib)
foreach(headers CUDA_HEADERS HIP_HEADERS)
  if(${headers})
    target_include_directories(dspk-driver-tests SYSTEM PRIVATE ${${headers}})
  endif()
endforeach()
set_property(SOURCE StreamDeviceTest.cpp PROPERTY COMPILE_DEFINITIONS
             DSPK_CUDA_STUB="${CUDA_STUB}" DSPK_REAL_HIP="${REAL_HIP}")

# Builds ${fixtures}/NAME.so, as the target driver_NAME.
function(add_fixture_library name source)
  add_library(driver_${name} MODULE ${source})
  set_target_properties(driver_${name} PROPERTIES
    PREFIX "" OUTPUT_NAME ${name} LIBRARY_OUTPUT_DIRECTORY ${fixtures})
  target_include_directories(driver_${name} PRIVATE
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/runtime/include)
  add_dependencies(dspk-driver-tests driver_${name})
endfunction()

add_fixture_library(fake_cuda FakeGpu.cpp)
add_fixture_library(fake_hip FakeGpu.cpp)
target_compile_definitions(driver_fake_hip PRIVATE FAKE_HIP)
add_subdirectory(kernels)

add_test(NAME drivers COMMAND dspk-driver-tests)
set_tests_properties(drivers PROPERTIES TIMEOUT 300)

# Runs the Vulkan tests on lavapipe, in the environment that follows `size`.
function(add_lavapipe_test name which size)
  add_test(NAME drivers.lavapipe.${name}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/on-lavapipe ${which} ${size}
                   $<TARGET_FILE:dspk-driver-tests> --gtest_filter=*/vulkan*)
  set_tests_properties(drivers.lavapipe.${name} PROPERTIES
    ENVIRONMENT "${ARGN}" SKIP_RETURN_CODE 77 TIMEOUT 300
    FAIL_REGULAR_EXPRESSION "Validation (Error|Warning|Performance);PASSED  . 0 ")
endfunction()

foreach(size 4 8 16)
  add_lavapipe_test(subgroup${size} best ${size})
endforeach()
# The paths of a discrete GPU.
add_lavapipe_test(staging best 8 DSPK_VULKAN_STAGING=1)
# Debian 12's cuts loops short.
add_lavapipe_test(system system 8)

dspk_mark_quick(drivers drivers.lavapipe.subgroup8)
