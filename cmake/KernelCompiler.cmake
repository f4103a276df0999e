# Decides which dspk-compile builds the packs. Without one, only the runtime and
# what needs no packs are built.

set(DSPK_COMPILER "" CACHE FILEPATH
    "An existing dspk-compile, to build the packs with")

if(DSPK_COMPILER)
  if(NOT EXISTS ${DSPK_COMPILER})
    message(FATAL_ERROR "DSPK_COMPILER names ${DSPK_COMPILER}, which is missing")
  endif()
  add_executable(dspk::compile IMPORTED GLOBAL)
  set_target_properties(dspk::compile PROPERTIES
    IMPORTED_LOCATION ${DSPK_COMPILER})
elseif(DSPK_BUILD_COMPILER)
  # tools/ makes dspk::compile an alias of the one that it builds.
else()
  message(STATUS "No DSPK_COMPILER, so the library and `dspk` are left out")
endif()

include(DspkKernels)
