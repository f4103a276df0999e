add_executable(dspk-lsp Main.cpp)
dspk_use_mlir(dspk-lsp)
target_link_libraries(dspk-lsp PRIVATE dspk_dialect)
