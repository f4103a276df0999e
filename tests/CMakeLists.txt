find_package(GTest REQUIRED)
include(GoogleTest)

# Puts tests of the current folder in the tier of `tools/dev test --quick`, which
# should stay within two minutes on two cores.
function(dspk_mark_quick)
  set_tests_properties(${ARGN} PROPERTIES LABELS quick)
endfunction()

add_subdirectory(runtime)
add_subdirectory(drivers)
if(DSPK_BUILD_COMPILER )
  add_subdirectory(compiler)
endif()

add_subdirectory(fuzz)
add_subdirectory(support)
add_subdirectory(lib)
if(TARGET dspk::dspk)
  add_subdirectory(conformance)
  add_subdirectory(elementary)
  add_subdirectory(package)
  add_subdirectory(tools)
endif()
if(TARGET dspk-python)
  add_subdirectory(python)
endif()

# For the tests that build the library again, whose subject is not its speed.
if(TARGET dspk::compile)
  file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/general-compiler
    CONTENT "#!/bin/sh\nexec '$<TARGET_FILE:dspk::compile>' --layout general \"$@\"\n"
    FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
endif()
