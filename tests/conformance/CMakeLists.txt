add_executable(dspk-conformance-tests CheckerTest.cpp KernelTest.cpp)
target_link_libraries(dspk-conformance-tests PRIVATE dspk_test_main dspk::dspk)

# Each device's tests are dealt into this many ctest entries. More keeps each
# short as kernels are added, at the cost of opening the device again.
set(shards 3)

# add_conformance(<name> <gtest filter> [<launcher>...])
function(add_conformance name filter)
  foreach(shard RANGE 1 ${shards})
    math(EXPR index "${shard} - 1")
    set(test conformance.${name}.${shard})
    dspk_add_suite(${test} dspk-conformance-tests ${filter} ${ARGN})
    set_tests_properties(${test} PROPERTIES
      ENVIRONMENT "GTEST_TOTAL_SHARDS=${shards};GTEST_SHARD_INDEX=${index}"
      FAIL_REGULAR_EXPRESSION "Validation Error")
  endforeach()
endfunction()

add_conformance(cpu "*/cpu_*:Guard.*")
add_conformance(gpus "*-*/cpu_*:*/software_*:Guard.*:Lavapipe.*")

foreach(subgroup 4 8 16)
  set(filter "Lavapipe.*:*/software_*")
  # How a large launch is split does not depend on the subgroup size.
  if(NOT subgroup EQUAL 8)
    string(APPEND filter "-Large.*")
  endif()
  add_conformance(lavapipe.subgroup${subgroup} ${filter}
                  ${PROJECT_SOURCE_DIR}/tests/drivers/on-lavapipe best ${subgroup})
endforeach()
