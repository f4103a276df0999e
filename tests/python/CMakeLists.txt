# The library's calls, checked from Python against NumPy and SciPy.

get_target_property(python dspk-python DSPK_INTERPRETER)
set(records ${CMAKE_CURRENT_BINARY_DIR}/launched)
set(compiler DSPK_COMPILER=$<TARGET_FILE:dspk::compile>)
set(environment PYTHONPATH=${PROJECT_BINARY_DIR}/python ${compiler}
                PYTHONDONTWRITEBYTECODE=1 DSPK_TEST_RECORDS=${records})
if(DSPK_ASAN_LIBRARY)
  # ASan must find the C++ library when it starts. Python never frees all.
  list(APPEND environment "LD_PRELOAD=${DSPK_ASAN_LIBRARY} libstdc++.so.6"
                          LSAN_OPTIONS=detect_leaks=0)
endif()

add_library(dspk-disk-faults MODULE DiskFaults.cpp)
set_target_properties(dspk-disk-faults PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
target_compile_options(dspk-disk-faults PRIVATE -fno-sanitize=all)
target_link_options(dspk-disk-faults PRIVATE -fno-sanitize=all)

# add_pytest(<name> <shards> OPTIONS <option>... [LAUNCHER <command>...])
# More shards keep each run short, at the cost of importing SciPy again.
function(add_pytest name shards)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "OPTIONS;LAUNCHER")
  foreach(shard RANGE 1 ${shards})
    set(test python.${name}.${shard})
    add_test(NAME ${test}
      COMMAND ${arg_LAUNCHER} ${python} -m pytest -p no:cacheprovider
              --shard ${shard}/${shards} ${arg_OPTIONS}
      WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    set_tests_properties(${test} PROPERTIES
      ENVIRONMENT "${environment}" SKIP_RETURN_CODE 77 TIMEOUT 900
      FAIL_REGULAR_EXPRESSION "Validation Error"
      FIXTURES_REQUIRED python-records)
    set_property(DIRECTORY APPEND PROPERTY DSPK_PYTESTS ${test})
  endforeach()
endfunction()

add_pytest(cpu 3 OPTIONS --devices cpu)
add_pytest(gpus 1 OPTIONS --devices hardware)

# lavapipe is slow to compile shaders, so it gets only the tests marked
# `subgroups`, unless DSPK_TEST_THOROUGH is set.
set(on_lavapipe ${PROJECT_SOURCE_DIR}/tests/drivers/on-lavapipe)
add_pytest(lavapipe.subgroup8 2 OPTIONS --devices software --subgroups-only
           LAUNCHER ${on_lavapipe} best 8)
add_pytest(lavapipe.subgroup4 1 OPTIONS --devices software --subgroups-only
           LAUNCHER ${on_lavapipe} best 4)
add_pytest(lavapipe.subgroup16 1 OPTIONS --devices software --subgroups-only
           LAUNCHER ${on_lavapipe} system 16)

add_pytest(quick 1 OPTIONS --devices cpu -m quick)
dspk_mark_quick(python.quick.1)

add_test(NAME python.clear-records COMMAND ${CMAKE_COMMAND} -E rm -rf ${records})
set_tests_properties(python.clear-records PROPERTIES
  FIXTURES_SETUP python-records)

get_property(runs DIRECTORY PROPERTY DSPK_PYTESTS)
add_test(NAME python.coverage
         COMMAND ${python} ${CMAKE_CURRENT_SOURCE_DIR}/kernel_coverage.py)
set_tests_properties(python.coverage PROPERTIES
  ENVIRONMENT "${environment}" DEPENDS "${runs}" SKIP_RETURN_CODE 77)

# Each builds the package anew, from ccache and with the general variants alone.
foreach(way folder wheel git)
  add_test(NAME python.install.${way}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-install ${way}
                   ${PROJECT_SOURCE_DIR} ${python}
                   $<$<TARGET_EXISTS:dspk-compiler-package>:${PROJECT_BINARY_DIR}>)
  set_tests_properties(python.install.${way} PROPERTIES
    ENVIRONMENT "DSPK_COMPILER=${PROJECT_BINARY_DIR}/general-compiler;DSPK_TARGETS=host"
    SKIP_RETURN_CODE 77 PROCESSORS 2 TIMEOUT 1800)
endforeach()
