find_library(LLD_ELF lldELF HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)
find_library(LLD_COMMON lldCommon HINTS ${LLVM_LIBRARY_DIRS} REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)
find_package(ZLIB REQUIRED)

add_library(dspk_codegen STATIC
  Abi.cpp
  Backend.cpp
  CodeCache.cpp
  Compile.cpp
  EmitLlvm.cpp
  EmitSpirv.cpp
  Explain.cpp
  Files.cpp
  LineInfo.cpp
  LlvmEntry.cpp
  MergeReads.cpp
  PackWriter.cpp
  Plan.cpp
  Registers.cpp
  SpirvArithmetic.cpp
  SpirvBuilder.cpp
  SpirvMemory.cpp
  Target.cpp
  TuningTable.cpp)
dspk_use_mlir(dspk_codegen)
target_link_libraries(dspk_codegen
  PUBLIC dspk_passes dspk_schema
  PRIVATE ${LLD_ELF} ${LLD_COMMON} ${ZSTD_LIBRARY} ZLIB::ZLIB)
