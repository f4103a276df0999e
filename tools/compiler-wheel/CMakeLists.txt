# dspk-compiler-package: the folder <build>/compiler-package, of which pip makes
# the compiler's wheel. It links the objects of dspk-compile a second time, so it
# costs little once they are built.

# Debian's notice refers to the Apache licence, which it keeps elsewhere.
set(DSPK_LLVM_LICENSES
    /usr/share/doc/llvm-22-dev/copyright /usr/share/common-licenses/Apache-2.0
    CACHE STRING "The files that hold LLVM's licence, for the compiler's wheel")

# Those that codegen/llvm/Backend.cpp registers.
set(used_backends AArch64 AMDGPU NVPTX X86)

# LLD starts every backend and assembly parser, for link-time optimisation that
# dspk never asks of it. Starting nothing instead leaves their code out.
set(stubs "")
foreach(backend IN LISTS LLVM_TARGETS_TO_BUILD)
  set(parts AsmParser)
  if(NOT backend IN_LIST used_backends)
    list(APPEND parts AsmPrinter Target TargetInfo TargetMC)
  endif()
  foreach(part IN LISTS parts)
    string(APPEND stubs "extern \"C\" void LLVMInitialize${backend}${part}() {}\n")
  endforeach()
endforeach()
file(CONFIGURE OUTPUT Stubs.cpp @ONLY CONTENT [[
#include "llvm/Plugins/PassPlugin.h"
#include <random>
@stubs@
// Debian's LLVM asks for Polly, whose archive is in another package.
llvm::PassPluginLibraryInfo getPollyPluginInfo() {
  return {LLVM_PLUGIN_API_VERSION, "", "", [](llvm::PassBuilder &) {}};
}
// The one call that would need glibc 2.36, and so rule out Ubuntu 22.04.
extern "C" uint32_t arc4random() noexcept { return std::random_device()(); }
]])

add_executable(dspk-compile-static EXCLUDE_FROM_ALL
  $<TARGET_OBJECTS:dspk-compile> ${CMAKE_CURRENT_BINARY_DIR}/Stubs.cpp)
set_target_properties(dspk-compile-static PROPERTIES DSPK_STATIC_LLVM ON)
# MLIR's own targets would bring in the shared LLVM. The linker takes from these
# only what is used.
file(GLOB archives ${LLVM_LIBRARY_DIR}/libMLIR*.a ${LLVM_LIBRARY_DIR}/libLLVM*.a)
list(PREPEND archives ${LLD_ELF} ${LLD_COMMON})
find_package(ZLIB REQUIRED)
target_link_libraries(dspk-compile-static PRIVATE dspk_check
  "$<LINK_GROUP:RESCAN,${archives}>" ${ZSTD_LIBRARY} ZLIB::ZLIB)
# At a fixed address, it has no relocations to store, or to apply at each start.
target_link_options(dspk-compile-static PRIVATE
  -no-pie LINKER:--as-needed,--gc-sections,--strip-all)

configure_file(pyproject.toml.in pyproject.toml @ONLY)
set(package ${PROJECT_BINARY_DIR}/compiler-package)
set(programs ${package}/dspk_compiler/bin)
add_custom_target(dspk-compiler-package
  COMMAND ${CMAKE_COMMAND} -E rm -rf ${package}
  COMMAND ${CMAKE_COMMAND} -E make_directory ${programs} ${package}/llvm
  COMMAND ${CMAKE_COMMAND} -E copy pyproject.toml ${package}
  COMMAND ${CMAKE_COMMAND} -E copy ${DSPK_LLVM_LICENSES} ${package}/llvm
  COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/dspk_compiler/__init__.py
          ${package}/dspk_compiler
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:dspk-compile-static>
          ${programs}/dspk-compile
  COMMAND ${CMAKE_STRIP} -o ${programs}/dspk-tune $<TARGET_FILE:dspk-tune>
  VERBATIM)
