# dspk_add_kernels(<target> <file.mlir>...
#                  [NAMESPACE <name>]     of the functions; default: kernels
#                  [TYPES <type>...]      default: all
#                  [TARGETS <target>...]  default: DSPK_TARGETS, else the devices
#                                         of the machine that builds
#                  [TABLES <file>...])    tuning tables from dspk-tune
#
# Compiles each file into a pack and embeds it in <target>, whose sources can
# then include "<file>.dspk.h" for a C++ function that launches each kernel.
# Call it in the folder that defines <target>. With DSPK_LINE_INFO set, the code
# tells profilers its source lines.

include_guard(GLOBAL)
cmake_policy(VERSION 3.25)

# Sets <result> to files that hold each table's entries for the kernels of
# <source>. One is rewritten only if those change, which spares the other packs.
function(_dspk_excerpt_tables result source prefix)
  set(excerpts)
  foreach(table IN LISTS ARGN)
    cmake_path(ABSOLUTE_PATH table)
    cmake_path(GET table FILENAME name)
    list(LENGTH excerpts number)
    set(excerpt ${prefix}.${number}.${name})
    add_custom_command(
      OUTPUT ${excerpt}
      COMMAND $<TARGET_FILE:dspk::embed> ${table} --for ${source} -o ${excerpt}
      DEPENDS ${table} ${source} $<TARGET_FILE:dspk::embed>
      VERBATIM)
    list(APPEND excerpts ${excerpt})
  endforeach()
  set(${result} ${excerpts} PARENT_SCOPE)
endfunction()

function(dspk_add_kernels target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAMESPACE" "TYPES;TARGETS;TABLES")
  if(NOT arg_UNPARSED_ARGUMENTS)
    message(FATAL_ERROR "dspk_add_kernels(${target}) names no kernel files")
  endif()
  if(NOT TARGET dspk::compile AND NOT DSPK_BUILD_COMPILER)
    message(FATAL_ERROR "dspk_add_kernels needs dspk-compile: set DSPK_COMPILER "
                        "to one, or build dspk with DSPK_BUILD_COMPILER=ON")
  endif()
  if(NOT arg_NAMESPACE)
    set(arg_NAMESPACE kernels)
  endif()
  if(NOT arg_TARGETS)
    set(arg_TARGETS ${DSPK_TARGETS})
  endif()
  list(JOIN arg_TYPES "," types)
  list(JOIN arg_TARGETS "," targets)

  set(folder ${CMAKE_CURRENT_BINARY_DIR}/${target}.kernels)
  file(MAKE_DIRECTORY ${folder})
  set(options)
  if(types)
    set(options --type ${types})
  endif()
  if(DSPK_LINE_INFO)
    list(APPEND options --line-info)
  endif()
  set(inputs $<TARGET_FILE:dspk::compile>)
  if(TARGET dspk_codegen AND NOT DSPK_COMPILER)
    # The program also links the runtime, for --check, which changes no pack.
    set(inputs dspk_dialect dspk_passes dspk_codegen $<TARGET_OBJECTS:dspk-compile>)
  endif()

  if(targets)
    set(compile $<TARGET_FILE:dspk::compile>)
  else()
    # Every build looks for devices, but rewrites the list only if it changes.
    set(list ${folder}/local-targets.txt)
    if(NOT TARGET ${target}-local-targets)
      add_custom_target(${target}-local-targets
        COMMAND $<TARGET_FILE:dspk::embed> --local-targets -o ${list}
        BYPRODUCTS ${list}
        COMMENT "Looking for devices"
        VERBATIM)
      add_dependencies(${target} ${target}-local-targets)
    endif()
    # xargs completes the final --target.
    set(compile xargs -a ${list} $<TARGET_FILE:dspk::compile>)
    list(APPEND inputs ${list})
  endif()

  foreach(file IN LISTS arg_UNPARSED_ARGUMENTS)
    cmake_path(ABSOLUTE_PATH file)
    cmake_path(GET file STEM stem)
    get_target_property(namesake ${target} DSPK_SOURCE_OF_${stem})
    if(namesake)
      message(FATAL_ERROR "${file} and ${namesake} would both make "
                          "${stem}.dspk.h; rename one of them")
    endif()
    set_property(TARGET ${target} PROPERTY DSPK_SOURCE_OF_${stem} ${file})
    set(pack ${folder}/${stem}.dspk)
    _dspk_excerpt_tables(excerpts ${file} ${folder}/${stem} ${arg_TABLES})
    list(TRANSFORM excerpts PREPEND --table= OUTPUT_VARIABLE tables)
    add_custom_command(
      OUTPUT ${pack}
      COMMAND ${compile} ${file} ${options} ${tables} --depfile ${pack}.d
              -o ${pack} --target ${targets}
      DEPENDS ${file} ${inputs} ${excerpts}
      DEPFILE ${pack}.d
      COMMENT "Compiling the kernels of ${stem}.mlir"
      VERBATIM)
    add_custom_command(
      OUTPUT ${pack}.cpp
      BYPRODUCTS ${pack}.h
      COMMAND $<TARGET_FILE:dspk::embed> ${pack} --namespace ${arg_NAMESPACE}
      DEPENDS ${pack} $<TARGET_FILE:dspk::embed>
      COMMENT "Embedding ${stem}.dspk"
      VERBATIM)
    target_sources(${target} PRIVATE ${pack}.cpp)
  endforeach()

  # As system headers, the generated ones are spared the target's warnings.
  target_include_directories(${target} SYSTEM PRIVATE ${folder})
  # Unlike target_link_libraries, this suits either signature in the caller.
  set_property(TARGET ${target} APPEND PROPERTY LINK_LIBRARIES dspk::runtime)
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES
               $<LINK_ONLY:dspk::runtime>)
endfunction()
