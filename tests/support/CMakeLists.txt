# dspk_test_main: fixtures, and a main() that isolates the tuning cache.
add_library(dspk_test_main STATIC Support.cpp)
target_link_libraries(dspk_test_main PUBLIC dspk_conformance GTest::gmock)

# dspk_add_suite(<name> <program> <gtest filter> [<variable>=<value>...])
function(dspk_add_suite name program filter)
  add_test(NAME ${name} COMMAND ${program} --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES
    ENVIRONMENT "${ARGN}" SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()
