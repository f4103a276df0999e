add_subdirectory(check)

add_executable(dspk-compile Main.cpp)
dspk_use_mlir(dspk-compile)
target_link_libraries(dspk-compile PRIVATE dspk_check dspk_codegen)
