cmake_minimum_required(VERSION 3.25)
project(dspk_examples LANGUAGES CXX)

set(DSPK_GIT_URL "" CACHE STRING "Fetch dspk from here, if it is not installed")
if(DSPK_GIT_URL)
  include(FetchContent)
  FetchContent_Declare(dspk GIT_REPOSITORY ${DSPK_GIT_URL} GIT_TAG main)
  FetchContent_MakeAvailable(dspk)
elseif(NOT TARGET dspk::dspk)
  find_package(dspk 0.1 REQUIRED)
endif()

# Calls the library.
add_executable(smooth Smooth.cpp)
target_link_libraries(smooth PRIVATE dspk::dspk)

# Brings a kernel of its own, and needs only the runtime.
add_executable(line-length LineLength.cpp)
dspk_add_kernels(line-length line_length.mlir TYPES f32)

# Does both.
add_executable(radar Radar.cpp)
target_link_libraries(radar PRIVATE dspk::dspk)
dspk_add_kernels(radar threshold.mlir NAMESPACE radar TYPES f32)

# The rest of the manual's C++.
add_library(excerpts OBJECT Excerpts.cpp)
target_link_libraries(excerpts PRIVATE dspk::dspk)
