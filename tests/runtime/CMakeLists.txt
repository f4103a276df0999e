find_package(zstd CONFIG REQUIRED)

# These tests need no compiler: their packs wrap this library.
add_library(dspk_test_kernels MODULE TestKernels.cpp)
target_compile_options(dspk_test_kernels PRIVATE -fno-sanitize=all)
target_link_options(dspk_test_kernels PRIVATE -fno-sanitize=all)

add_executable(dspk-runtime-tests
  AllocationTest.cpp
  AutoTest.cpp
  CacheTest.cpp
  DeviceTest.cpp
  FakeDriver.cpp
  JudgeTest.cpp
  LaunchTest.cpp
  MemoryTest.cpp
  PackTest.cpp
  ProcessTest.cpp
  TestPacks.cpp
  TunerTest.cpp
  VerifyTest.cpp
  ViewTest.cpp
  WorkspaceTest.cpp)
add_dependencies(dspk-runtime-tests dspk_test_kernels)
target_compile_definitions(dspk-runtime-tests PRIVATE
  DSPK_TEST_KERNELS="$<TARGET_FILE:dspk_test_kernels>"
  DSPK_TEST_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/data")
# Unoptimised, the tests build in half the time, and they measure nothing.
target_compile_options(dspk-runtime-tests PRIVATE -O0)
target_precompile_headers(dspk-runtime-tests PRIVATE <gmock/gmock.h>)
# Without time stamps in it, ccache can reuse it.
target_compile_options(dspk-runtime-tests PRIVATE
  "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
target_link_libraries(dspk-runtime-tests PRIVATE
  dspk::runtime dspk_schema zstd::libzstd_shared GTest::gmock_main)
gtest_discover_tests(dspk-runtime-tests TEST_PREFIX runtime.
                     DISCOVERY_MODE PRE_TEST PROPERTIES LABELS quick)
