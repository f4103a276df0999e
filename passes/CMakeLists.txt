file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(dspk_passes STATIC ${sources})
dspk_use_mlir(dspk_passes)
target_link_libraries(dspk_passes PUBLIC dspk_dialect)
