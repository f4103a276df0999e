# dspk::dspk: the library, with its packs embedded. It links no LLVM.

include(KernelCompiler)

# dspk_internal: for our own code, which names private headers by their path in
# the checkout.
find_package(fmt REQUIRED)
add_library(dspk_internal INTERFACE)
target_include_directories(dspk_internal INTERFACE
  ${PROJECT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/include)
target_link_libraries(dspk_internal INTERFACE dspk::runtime fmt::fmt)

# These two need no packs, so a program that links only them builds quickly.

find_package(SndFile MODULE REQUIRED)
find_package(ZLIB REQUIRED)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS io/*.cpp)
add_library(dspk_io OBJECT ${sources})
target_link_libraries(dspk_io PUBLIC dspk_internal
                      PRIVATE SndFile::sndfile ZLIB::ZLIB)

file(GLOB sources CONFIGURE_DEPENDS conformance/*.cpp)
add_library(dspk_conformance STATIC ${sources})
target_link_libraries(dspk_conformance PUBLIC dspk_internal PRIVATE dspk_schema)

if(NOT DSPK_BUILD_COMPILER AND NOT TARGET dspk::compile)
  return()
endif()

set(kernels_src ${PROJECT_SOURCE_DIR}/kernels_src)
file(GLOB_RECURSE kernel_files CONFIGURE_DEPENDS ${kernels_src}/*.mlir)
# A file of functions alone is there to be imported, and makes no pack. It is
# watched, since it may yet gain a kernel.
foreach(file IN LISTS kernel_files)
  file(STRINGS ${file} declared REGEX "^[ \t]*dspk\\.kernel" LIMIT_COUNT 1)
  if(NOT declared)
    list(REMOVE_ITEM kernel_files ${file})
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${file})
  endif()
endforeach()
file(GLOB tables CONFIGURE_DEPENDS ${kernels_src}/tuning/*.json)

# libraryKernels() names each pack's header, and its function: firBankPack.
foreach(file IN LISTS kernel_files)
  cmake_path(GET file STEM name)
  string(APPEND pack_includes "#include \"${name}.dspk.h\"\n")
  while(name MATCHES "(.*)[^A-Za-z0-9](.?)(.*)")
    string(TOUPPER "${CMAKE_MATCH_2}" initial)
    set(name ${CMAKE_MATCH_1}${initial}${CMAKE_MATCH_3})
  endwhile()
  string(REGEX REPLACE "^([0-9].*)" "_\\1" name ${name})
  string(APPEND pack_list "kernels::${name}Pack(), ")
endforeach()
configure_file(Library.cpp.in Library.cpp @ONLY)

find_package(Eigen3 3.4 REQUIRED NO_MODULE)
file(GLOB_RECURSE sources CONFIGURE_DEPENDS
  arrays/*.cpp cluster/*.cpp drawing/*.cpp fft/*.cpp linalg/*.cpp pipeline/*.cpp
  primitives/*.cpp signal/*.cpp spikes/*.cpp support/*.cpp)
add_library(dspk_library STATIC
  ${sources}
  ${CMAKE_CURRENT_BINARY_DIR}/Library.cpp
  $<TARGET_OBJECTS:dspk_io>)
add_library(dspk::dspk ALIAS dspk_library)
set_target_properties(dspk_library PROPERTIES OUTPUT_NAME dspk EXPORT_NAME dspk)
target_include_directories(dspk_library
  PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/include>
         $<INSTALL_INTERFACE:include>
  PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(dspk_library PUBLIC dspk::runtime PRIVATE fmt::fmt)
target_link_libraries(dspk_library PRIVATE SndFile::sndfile ZLIB::ZLIB)
target_link_libraries(dspk_library PRIVATE $<BUILD_INTERFACE:Eigen3::Eigen>)
dspk_add_kernels(dspk_library ${kernel_files}
                 NAMESPACE dspk::kernels TABLES ${tables})

add_subdirectory(commands)
