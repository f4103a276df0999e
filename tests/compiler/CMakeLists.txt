find_program(DSPK_LIT NAMES lit llvm-lit HINTS ${LLVM_TOOLS_BINARY_DIR} REQUIRED)
find_package(fmt REQUIRED)
find_package(zstd CONFIG REQUIRED)

# The bridge and its libraries have a folder to themselves, which
# `differential compile` copies for a machine that has only Python.
add_library(dspk-test-bridge MODULE support/Bridge.cpp)
target_link_libraries(dspk-test-bridge PRIVATE dspk::runtime)
set_target_properties(dspk-test-bridge PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY bridge BUILD_RPATH $ORIGIN)
add_custom_command(TARGET dspk-test-bridge POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_SONAME_FILE:fmt::fmt>
          $<TARGET_FILE_DIR:dspk-test-bridge>
  # LLVM defines zstd's target first, and without its soname.
  COMMAND ${CMAKE_COMMAND} -E copy $<TARGET_FILE:zstd::libzstd_shared>
          $<TARGET_FILE_DIR:dspk-test-bridge>/libzstd.so.1
  VERBATIM)

# The tests cross-compile this themselves. Here it meets the warnings and lint.
add_library(dspk-run-blocks OBJECT support/RunBlocks.cpp)
target_include_directories(dspk-run-blocks PRIVATE ${PROJECT_SOURCE_DIR})

# add_compiler_test(<name> <command>...)
function(add_compiler_test name)
  add_test(NAME compiler.${name} COMMAND ${ARGN})
  set(caches DSPK_CACHE_DIR=${CMAKE_CURRENT_BINARY_DIR}/tuning-cache
             DSPK_VARIANT_CACHE=${CMAKE_CURRENT_BINARY_DIR}/variant-cache)
  set_tests_properties(compiler.${name} PROPERTIES
    ENVIRONMENT "${caches};PYTHONDONTWRITEBYTECODE=1"
    ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${LLVM_TOOLS_BINARY_DIR}
    FAIL_REGULAR_EXPRESSION "Validation Error"
    SKIP_RETURN_CODE 77
    TIMEOUT 900)
endfunction()

add_compiler_test(lit ${DSPK_LIT} --verbose --show-unsupported --workers 2
  --param bin=$<TARGET_FILE_DIR:dspk-compile>
  --param llvm=${LLVM_TOOLS_BINARY_DIR}
  --param output=${CMAKE_CURRENT_BINARY_DIR}/lit
  ${CMAKE_CURRENT_SOURCE_DIR})

set(python ${CMAKE_CURRENT_SOURCE_DIR}/support/with-numpy)
set(lavapipe ${PROJECT_SOURCE_DIR}/tests/drivers/on-lavapipe best 8)
set(tools --compiler $<TARGET_FILE:dspk-compile>
          --bridge $<TARGET_FILE:dspk-test-bridge>)

add_compiler_test(unseen-kernels ${python} -m kernels.values ${tools})

# Each entry takes seeds of its own, so that together they try more kernels.
set(differential ${python} -m differential test ${tools})
add_compiler_test(differential.cpu ${differential} --device cpu --seeds 0:50)
add_compiler_test(differential.x86-64-v2
                  ${differential} --device cpu --target x86-64-v2 --seeds 60:70)
add_compiler_test(differential.aarch64
                  ${differential} --device qemu --seeds 70:78)
add_compiler_test(differential.lavapipe
                  ${lavapipe} ${differential} --device vulkan --seeds 100:115)
add_compiler_test(differential.gpus
                  ${differential} --device gpus --seeds 200:220)

# check/workspace.test has the same on a CPU.
set(check $<TARGET_FILE:dspk-compile> --check --device vulkan --type f32)
set(inputs ${CMAKE_CURRENT_SOURCE_DIR}/Inputs)
add_compiler_test(workspace.lavapipe ${lavapipe} ${check} ${inputs}/workspace.mlir)
add_compiler_test(floats.lavapipe ${lavapipe} ${check} ${inputs}/floats.mlir)
add_compiler_test(floats-in-teams.lavapipe
                  ${lavapipe} ${check} ${inputs}/floats.mlir --kernel peaks
                  --schedule "r(lanes=4) b(lanes=4) n(lanes=16 tile=2 vector=2)")

# The reference of a matrix unit, whose fragments lie as those of NVIDIA's do.
function(add_matrix_test name kernel type schedule)
  add_compiler_test(matrix.${name}.lavapipe
                    ${lavapipe} $<TARGET_FILE:dspk-compile> --check --device vulkan
                    ${inputs}/contractions.mlir --kernel ${kernel} --type ${type}
                    --schedule "${schedule} matrix" ${ARGN})
endfunction()
add_matrix_test(halves product f32 "i(tile=16) j(tile=16) k(chunk=32)" --layout nn)
add_matrix_test(staged product f32,f32
                "i(lanes=2 tile=16) j(tile=32) k(chunk=32) stage(a b)" --layout nt)
add_matrix_test(double product f64,f64
                "i(tile=16) j(tile=16) k(chunk=16) stage(b)" --layout tn)
add_matrix_test(bytes bytes f32 "i(lanes=2 tile=16) j(tile=32) k(chunk=64) stage(a)")
add_matrix_test(band band f32 "i(tile=16) j(lanes=2 tile=16) k(chunk=32) stage(b)")

foreach(target sm_90 vulkan1.2 gfx90a gfx942 gfx1100 aarch64)
  add_compiler_test(library.${target} ${python} -m targets ${target} ${tools})
endforeach()

# Every file of the library and of the manual, against the checker's reference.
# Inputs/released holds some of 0.1.0, as users have copied them, so never edit it.
# These use the build's variant cache, which has most of their code already.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
     ${PROJECT_SOURCE_DIR}/kernels_src/*.mlir
     ${PROJECT_SOURCE_DIR}/docs/examples/*.mlir
     ${CMAKE_CURRENT_SOURCE_DIR}/Inputs/released/*.mlir)
file(GLOB tables CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kernels_src/tuning/*.json)
list(TRANSFORM tables PREPEND --table=)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  set(options ${tables})
  if(source MATCHES "/docs/examples/(algorithms/)?[^/]*$")
    set(name docs.${name})
  elseif(source MATCHES "/Inputs/released/[^/]*$")
    set(name released.${name})
    set(options --type=f32)
  endif()
  add_test(NAME check.${name}
           COMMAND dspk-compile --check ${source} ${options} --device cpu -j1)
  set_tests_properties(check.${name} PROPERTIES FAIL_REGULAR_EXPRESSION "warning:")
endforeach()

dspk_mark_quick(compiler.lit compiler.unseen-kernels compiler.library.vulkan1.2
                compiler.differential.x86-64-v2)
# A few of each shape: tiles, teams, folds, scans and transforms.
foreach(name docs.beamform docs.cfar docs.estep columns fir matmul neighbors sums scan
             select sort)
  dspk_mark_quick(check.${name})
endforeach()
