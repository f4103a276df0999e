add_executable(dspk-conformance-tests CheckerTest.cpp KernelTest.cpp)
target_link_libraries(dspk-conformance-tests PRIVATE dspk_test_main dspk::dspk)

# Each device's tests are dealt into this many ctest entries. More keeps each
# short as kernels are added, at the cost of opening the device again.
set(shards 3)

function(add_conformance name filter)
  foreach(shard RANGE 1 ${shards})
    math(EXPR index "${shard} - 1")
    set(test conformance.${name}.${shard})
    dspk_add_suite(${test} dspk-conformance-tests ${filter}
                   GTEST_TOTAL_SHARDS=${shards} GTEST_SHARD_INDEX=${index} ${ARGN})
    set_tests_properties(${test} PROPERTIES
      FAIL_REGULAR_EXPRESSION "Validation Error")
  endforeach()
endfunction()

add_conformance(cpu "*/cpu_*:Guard.*")
add_conformance(gpus "*-*/cpu_*:*/software_*:Guard.*:Lavapipe.*")

execute_process(COMMAND ${PROJECT_SOURCE_DIR}/tools/install-lavapipe --no-install
                OUTPUT_VARIABLE lavapipe OUTPUT_STRIP_TRAILING_WHITESPACE
                ERROR_QUIET)
if(NOT lavapipe)
  message(WARNING "No lavapipe, so kernels are not tested at each subgroup size")
  return()
endif()
foreach(subgroup 4 8 16)
  math(EXPR bits "32 * ${subgroup}")
  set(filter "Lavapipe.*:*/software_*")
  if(NOT subgroup EQUAL 8)
    string(APPEND filter "-Large.*")
  endif()
  # Mesa's cache ignores the vector width, so each width has its own.
  add_conformance(lavapipe-subgroup${subgroup} ${filter}
    VK_ICD_FILENAMES=${lavapipe}
    VK_INSTANCE_LAYERS=VK_LAYER_KHRONOS_validation
    LP_NATIVE_VECTOR_WIDTH=${bits}
    MESA_SHADER_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/mesa-cache-${subgroup})
endforeach()
