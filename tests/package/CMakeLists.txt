# Built here too, so that the examples are linted and their errors show early.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/examples)
add_subdirectory(${PROJECT_SOURCE_DIR}/docs/examples examples)

foreach(way installed fetched)
  add_test(NAME package.${way}
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check-package ${way}
                   ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR}
                   ${PROJECT_BINARY_DIR}/general-compiler)
  set_tests_properties(package.${way} PROPERTIES SKIP_RETURN_CODE 77 PROCESSORS 2)
endforeach()
dspk_mark_quick(package.installed)
