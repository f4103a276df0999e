# What the GPU drivers share. Each of them includes this file.

include_guard(GLOBAL)
target_sources(dspk_runtime PRIVATE
  ${CMAKE_CURRENT_LIST_DIR}/Limits.cpp
  ${CMAKE_CURRENT_LIST_DIR}/SharedLibrary.cpp
  ${CMAKE_CURRENT_LIST_DIR}/StreamDevice.cpp)
