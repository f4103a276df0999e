# Builds each form of the test kernels into ${fixtures}.

find_program(SPIRV_AS spirv-as REQUIRED)
find_program(SPIRV_VAL spirv-val REQUIRED)
find_program(PTXAS ptxas HINTS ${cuda_roots} PATH_SUFFIXES bin)
find_program(AMDGPU_CLANG clang-22)

function(assemble_spirv source name)
  add_custom_command(OUTPUT ${fixtures}/${name}
    COMMAND ${SPIRV_AS} --target-env vulkan1.2 ${source} -o ${fixtures}/${name}
    COMMAND ${SPIRV_VAL} --target-env vulkan1.2 ${fixtures}/${name}
    DEPENDS ${source})
  target_sources(driver_kernels PRIVATE ${fixtures}/${name})
endfunction()

# Only a machine with an AMD GPU runs these.
function(compile_hsaco source stem)
  foreach(arch gfx90a gfx942 gfx1100)
    set(output ${fixtures}/${stem}.${arch}.hsaco)
    add_custom_command(OUTPUT ${output}
      COMMAND ${AMDGPU_CLANG} --target=amdgcn-amd-amdhsa -mcpu=${arch} -O2
              -nogpulib -mcode-object-version=5 ${source} -o ${output}
      DEPENDS ${source})
    target_sources(driver_kernels PRIVATE ${output})
  endforeach()
endfunction()

# The kernel of Mix.h, with `padding` unused bytes of parameters.
function(add_mix padding)
  set(stem Mix${padding})
  if(padding)
    set(DIRECT ";")
    math(EXPR last "${padding} / 8 - 1")
    foreach(i RANGE ${last})
      string(APPEND PTX_PADDING ".param .u64 unused${i}, ")
      string(APPEND CL_PADDING "ulong unused${i}, ")
    endforeach()
  else()
    set(INDIRECT ";")
  endif()

  add_fixture_library(${stem} MixCpu.cpp)
  target_compile_definitions(driver_${stem} PRIVATE PADDING=${padding})

  configure_file(Mix.spvasm.in ${stem}.spvasm @ONLY)
  assemble_spirv(${CMAKE_CURRENT_BINARY_DIR}/${stem}.spvasm ${stem}.spv)

  configure_file(Mix.ptx.in ${fixtures}/${stem}.ptx @ONLY)
  if(PTXAS)
    add_test(NAME drivers.ptxas.${stem}
             COMMAND ${PTXAS} -arch sm_75 ${fixtures}/${stem}.ptx -o ${stem}.cubin)
  endif()

  if(AMDGPU_CLANG)
    configure_file(Mix.cl.in ${stem}.cl @ONLY)
    compile_hsaco(${CMAKE_CURRENT_BINARY_DIR}/${stem}.cl ${stem})
  endif()
endfunction()

add_custom_target(driver_kernels)
add_dependencies(dspk-driver-tests driver_kernels)
add_mix(0)
add_mix(128)
assemble_spirv(${CMAKE_CURRENT_SOURCE_DIR}/Subgroup.spvasm Subgroup.spv)
