find_library(LLD_ELF lldELF HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)
find_library(LLD_COMMON lldCommon HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_package(ZLIB REQUIRED)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(dspk_codegen STATIC ${sources})
dspk_use_mlir(dspk_codegen)
target_link_libraries(dspk_codegen
  PUBLIC dspk_passes dspk_schema
  PRIVATE ${LLD_ELF} ${LLD_COMMON} ${ZSTD_LIBRARY} ZLIB::ZLIB)
