add_executable(dspk-opt Main.cpp)
dspk_use_mlir(dspk-opt)
target_link_libraries(dspk-opt PRIVATE dspk_codegen)
