add_executable(dspk-elementary-tests FunctionTest.cpp OperationTest.cpp)
dspk_add_kernels(dspk-elementary-tests functions.mlir NAMESPACE functions)
dspk_add_kernels(dspk-elementary-tests operations.mlir NAMESPACE operations)
target_link_libraries(dspk-elementary-tests PRIVATE dspk_test_basics)

# The same functions without fused multiply-adds, whatever the other targets.
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  configure_file(functions.mlir unfused.mlir COPYONLY)
  dspk_add_kernels(dspk-elementary-tests ${CMAKE_CURRENT_BINARY_DIR}/unfused.mlir
                   NAMESPACE unfused TARGETS x86-64-v2)
endif()

dspk_add_suite(elementary dspk-elementary-tests "*-*/software_*")
dspk_mark_quick(elementary)
# An old system lavapipe differs from a recent one in splitting fma.
foreach(lavapipe best system)
  dspk_add_suite(elementary.lavapipe.${lavapipe} dspk-elementary-tests "*/software_*"
                 ${PROJECT_SOURCE_DIR}/tests/drivers/on-lavapipe ${lavapipe} 8)
  set_tests_properties(elementary.lavapipe.${lavapipe} PROPERTIES
    FAIL_REGULAR_EXPRESSION "Validation Error")
endforeach()
