add_executable(dspk-demo Main.cpp)
target_link_libraries(dspk-demo PRIVATE dspk_conformance dspk_io)

# All that `tools/dev demo` runs, and where it finds the compiler.
add_custom_target(dspk-demo-tools)
add_dependencies(dspk-demo-tools dspk-demo dspk-embed dspk::compile)
file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/compiler-path.txt
     CONTENT $<TARGET_FILE:dspk::compile>)
