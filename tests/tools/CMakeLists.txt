add_executable(dspk-tools-tests BindingsTest.cpp CommandTest.cpp)
dspk_add_kernels(dspk-tools-tests blend.mlir NAMESPACE blending)
target_link_libraries(dspk-tools-tests PRIVATE dspk_test_main dspk::dspk)
target_compile_definitions(dspk-tools-tests PRIVATE
  DSPK_PROGRAMS="$<TARGET_FILE_DIR:dspk>"
  DSPK_LIBRARY_PACKS="${PROJECT_BINARY_DIR}/lib/dspk_library.kernels"
  DSPK_TEST_PACKS="${CMAKE_CURRENT_BINARY_DIR}/dspk-tools-tests.kernels")
add_dependencies(dspk-tools-tests dspk dspk-demo)
dspk_add_suite(tools dspk-tools-tests "*")
dspk_mark_quick(tools)
