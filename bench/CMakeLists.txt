# dspk-bench: what run.py needs. Beside the Python package, that is the programs
# for the runtime's rows, in a folder that can be copied to another machine.

if(NOT TARGET dspk-python)
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(CMAKE_BUILD_RPATH $ORIGIN)
# Spares the programs the libraries for audio files, which they do not read.
add_link_options(LINKER:--as-needed)

add_executable(time-launches Launches.cpp)
target_link_libraries(time-launches PRIVATE dspk::dspk ${CMAKE_DL_LIBS})

add_executable(first-result FirstResult.cpp)
target_link_libraries(first-result PRIVATE dspk::dspk)

# Built only to be weighed.
file(CONFIGURE OUTPUT Empty.cpp CONTENT "")
add_library(dspk-whole-runtime MODULE ${CMAKE_CURRENT_BINARY_DIR}/Empty.cpp)
target_link_libraries(dspk-whole-runtime PRIVATE
  $<LINK_LIBRARY:WHOLE_ARCHIVE,dspk_runtime>)
target_link_options(dspk-whole-runtime PRIVATE -s)

# Built only for its packs, which rows/tutorial.py loads.
set(examples ${PROJECT_SOURCE_DIR}/docs/examples)
add_library(dspk-tutorial OBJECT EXCLUDE_FROM_ALL)
dspk_add_kernels(dspk-tutorial
  ${examples}/beamform.mlir ${examples}/cfar.mlir ${examples}/estep.mlir
  TYPES f32)

add_custom_target(dspk-bench)
add_dependencies(dspk-bench
  dspk-python dspk-tutorial dspk-whole-runtime first-result time-launches)

find_package(fmt REQUIRED)
find_package(zstd CONFIG REQUIRED)
add_custom_command(TARGET time-launches POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_SONAME_FILE:fmt::fmt>
          ${CMAKE_CURRENT_BINARY_DIR}
  # LLVM defines zstd's target first, and without its soname.
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:zstd::libzstd_shared>
          ${CMAKE_CURRENT_BINARY_DIR}/libzstd.so.1
  VERBATIM)
