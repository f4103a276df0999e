# `tools/dev fuzz` builds these with the preset `asan`. Other builds leave them
# out, and only tell the lint how they are compiled.

function(add_fuzzer name)
  add_executable(${name} EXCLUDE_FROM_ALL ${ARGN})
  # libFuzzer would load the C++ library before a shared ASan.
  target_link_options(${name} PRIVATE -fsanitize=fuzzer -static-libsan)
endfunction()

add_fuzzer(dspk-fuzz-runtime Fuzzer.cpp RuntimeParsers.cpp)
target_link_libraries(dspk-fuzz-runtime PRIVATE dspk_internal dspk_schema)

add_fuzzer(dspk-fuzz-files Fuzzer.cpp FileParsers.cpp)
target_link_libraries(dspk-fuzz-files PRIVATE dspk_io)

if(TARGET dspk::dspk)
  add_fuzzer(dspk-fuzz-pipeline Fuzzer.cpp PipelineParser.cpp)
  target_link_libraries(dspk-fuzz-pipeline PRIVATE dspk_internal dspk::dspk)
endif()

if(DSPK_BUILD_COMPILER)
  add_fuzzer(dspk-fuzz-compiler Fuzzer.cpp CompilerParsers.cpp)
  dspk_use_mlir(dspk-fuzz-compiler)
  target_link_libraries(dspk-fuzz-compiler PRIVATE dspk_codegen)
endif()
