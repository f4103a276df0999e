# dspk_test_basics: fixtures, and a main() that isolates the tuning cache.
add_library(dspk_test_basics STATIC Basics.cpp)
target_include_directories(dspk_test_basics PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(dspk_test_basics PUBLIC dspk::runtime GTest::gmock)
# Unoptimised, the tests build in half the time; their loops are elsewhere.
target_compile_options(dspk_test_basics PUBLIC -O0)

# dspk_test_main: the same, with the library.
add_library(dspk_test_main INTERFACE)
target_link_libraries(dspk_test_main INTERFACE dspk_test_basics dspk_conformance)

# dspk_add_suite(<name> <program> <gtest filter> [<launcher>...])
function(dspk_add_suite name program filter)
  add_test(NAME ${name}
           COMMAND ${ARGN} $<TARGET_FILE:${program}> --gtest_filter=${filter})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 TIMEOUT 900)
endfunction()
