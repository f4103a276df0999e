add_executable(dspk-conformance-tests CheckerTest.cpp KernelTest.cpp)
target_link_libraries(dspk-conformance-tests PRIVATE dspk_test_main dspk::dspk)

# Each device's tests are dealt into this many ctest entries. More keeps each
# short as kernels are added, at the cost of opening the device again.
set(shards 6)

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

set(on_lavapipe ${PROJECT_SOURCE_DIR}/tests/drivers/on-lavapipe)
set(software "Lavapipe.*:*/software_*")
add_conformance(lavapipe.subgroup8 ${software} ${on_lavapipe} best 8)
# These kernels use no subgroups, so one stands for all at the other sizes.
set(shards 1)
set(software "Lavapipe.*:EveryVariant.*/software_*_fir_f32")
add_conformance(lavapipe.subgroup4 ${software} ${on_lavapipe} best 4)
# At this width lavapipe 26 overruns its stack in lp_build_pack; 22 does not.
add_conformance(lavapipe.subgroup16 ${software} ${on_lavapipe} system 16)

dspk_mark_quick(conformance.cpu.2 conformance.lavapipe.subgroup4.1)
