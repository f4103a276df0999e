cmake_minimum_required(VERSION 3.25)
project(dspk VERSION 0.1.0 LANGUAGES C CXX
        DESCRIPTION "A kernel compiler toolkit for signal processing")

option(DSPK_BUILD_COMPILER "Build the compiler, which needs LLVM and MLIR 22" ON)
option(DSPK_BUILD_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(DSPK_BUILD_BENCHMARKS "Build the benchmarks" ${PROJECT_IS_TOP_LEVEL})
set(DSPK_TARGETS "" CACHE STRING
    "Targets of the library's packs; empty means this machine's devices")

list(APPEND CMAKE_MODULE_PATH ${PROJECT_SOURCE_DIR}/cmake)
include(BuildSettings)

add_subdirectory(runtime)
if(DSPK_BUILD_COMPILER)
  include(Compiler)
  add_subdirectory(dialect)
  add_subdirectory(passes)
  add_subdirectory(codegen)
endif()
add_subdirectory(lib)
add_subdirectory(tools)
if(DSPK_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(DSPK_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
