# dspk_test_main: fixtures, and a main() that isolates the tuning cache.
add_library(dspk_test_main STATIC Support.cpp)
target_link_libraries(dspk_test_main PUBLIC dspk_conformance GTest::gmock)
# Unoptimised, the tests build in half the time; their loops are elsewhere.
target_compile_options(dspk_test_main PUBLIC -O0)

# dspk_add_suite(<name> <program> <gtest filter> [<launcher>...])
function(dspk_add_suite name program filter)
  add_test(NAME ${name}
           COMMAND ${ARGN} $<TARGET_FILE:${program}> --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()
