# Finds LLVM, MLIR and LLD, and defines what the compiler's targets share.

find_package(MLIR REQUIRED CONFIG HINTS /usr/lib/llvm-22/lib/cmake/mlir)
if(NOT LLVM_VERSION_MAJOR EQUAL 22)
  message(FATAL_ERROR "dspk needs MLIR 22, but found ${LLVM_PACKAGE_VERSION}")
endif()
find_program(MLIR_TBLGEN mlir-tblgen HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)

add_library(dspk_mlir INTERFACE)
target_include_directories(dspk_mlir INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(dspk_mlir SYSTEM INTERFACE
  ${LLVM_INCLUDE_DIRS} ${MLIR_INCLUDE_DIRS} ${PROJECT_BINARY_DIR})
# A program with the property DSPK_STATIC_LLVM links their archives itself.
target_link_libraries(dspk_mlir INTERFACE
  "$<$<NOT:$<BOOL:$<TARGET_PROPERTY:DSPK_STATIC_LLVM>>>:MLIR;LLVM>")
target_compile_definitions(dspk_mlir INTERFACE DSPK_VERSION="${PROJECT_VERSION}")
# clang reports libstdc++ 12's own use of get_temporary_buffer in stable_sort.
target_compile_options(dspk_mlir INTERFACE -Wno-deprecated-declarations)
# The compiler's time goes to LLVM itself, so -O1 costs it little and makes
# its own build a third shorter.
target_compile_options(dspk_mlir INTERFACE $<$<CONFIG:Release>:-O1>)

# dspk_tablegen(TARGET FILE.td OUTPUT OPTION...)
function(dspk_tablegen target source output)
  add_custom_command(
    OUTPUT ${output}
    COMMAND ${MLIR_TBLGEN} ${ARGN} ${CMAKE_CURRENT_SOURCE_DIR}/${source}
            -I ${PROJECT_SOURCE_DIR} "-I$<JOIN:${MLIR_INCLUDE_DIRS},;-I>"
            --write-if-changed -o ${CMAKE_CURRENT_BINARY_DIR}/${output}
            -d ${output}.d
    DEPENDS ${source}
    DEPFILE ${output}.d
    COMMAND_EXPAND_LISTS)
  target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${output})
endfunction()

# Links TARGET to MLIR. All such targets share one precompiled header, which
# takes a source file from 14 s to 3 s.
function(dspk_use_mlir target)
  target_link_libraries(${target} PUBLIC dspk_mlir)
  # A precompiled header only fits code built with the same flags, and CMake
  # would give a program -fPIE where a library has -fPIC.
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  target_compile_options(${target} PRIVATE -fPIC)
  if(target STREQUAL "dspk_dialect")
    target_precompile_headers(${target} PRIVATE
      ${PROJECT_SOURCE_DIR}/dialect/ir/Upstream.h)
  else()
    target_precompile_headers(${target} REUSE_FROM dspk_dialect)
  endif()
  # Lets ccache see an unchanged header as unchanged.
  target_compile_options(${target} PRIVATE
    "$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endfunction()
