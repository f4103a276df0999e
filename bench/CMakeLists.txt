# Everything that run.py needs lands in this one folder, which can be copied to
# a machine that has only Python.

if(NOT TARGET dspk::dspk)
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_BUILD_RPATH $ORIGIN)

add_library(dspk-bench MODULE Jobs.cpp Launches.cpp)
target_link_libraries(dspk-bench PRIVATE dspk::dspk dspk_internal)

add_executable(first-result FirstResult.cpp)
target_link_libraries(first-result PRIVATE dspk::dspk)

# Built only to be weighed.
file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
add_library(dspk-whole-runtime MODULE ${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp)
target_link_libraries(dspk-whole-runtime PRIVATE
  $<LINK_LIBRARY:WHOLE_ARCHIVE,dspk_runtime>)
target_link_options(dspk-whole-runtime PRIVATE -s)

add_dependencies(dspk-bench first-result dspk-whole-runtime)

find_package(fmt REQUIRED)
find_package(zstd CONFIG REQUIRED)
add_custom_command(TARGET dspk-bench POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_SONAME_FILE:fmt::fmt>
          ${CMAKE_CURRENT_BINARY_DIR}
  # LLVM defines zstd's target first, and without its soname.
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:zstd::libzstd_shared>
          ${CMAKE_CURRENT_BINARY_DIR}/libzstd.so.1
  VERBATIM)
