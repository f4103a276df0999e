# For builds that pip starts: the tools and flags of the default preset where
# they are installed, so that ccache serves both kinds of build.

set(DSPK_BUILD_TESTS OFF CACHE BOOL "")
set(DSPK_BUILD_BENCHMARKS OFF CACHE BOOL "")
set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "")

# pip keeps the build folder, which must not remember an earlier build's choice.
set(DSPK_TARGETS "$ENV{DSPK_TARGETS}" CACHE STRING "" FORCE)
set(DSPK_COMPILER "$ENV{DSPK_COMPILER}" CACHE FILEPATH "" FORCE)
if(DSPK_COMPILER)
  set(DSPK_BUILD_COMPILER OFF CACHE BOOL "" FORCE)
else()
  set(DSPK_BUILD_COMPILER ON CACHE BOOL "" FORCE)
endif()

find_program(DSPK_CLANG clang++-22)
if(DSPK_CLANG AND NOT CMAKE_CXX_COMPILER)
  set(CMAKE_C_COMPILER clang-22)
  set(CMAKE_CXX_COMPILER clang++-22)
endif()

find_program(DSPK_CCACHE ccache)
if(DSPK_CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_BASEDIR=${CMAKE_SOURCE_DIR}
      CCACHE_SLOPPINESS=pch_defines,time_macros ${DSPK_CCACHE})
endif()
