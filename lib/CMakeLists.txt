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
add_library(dspk_io OBJECT
  io/Audio.cpp
  io/Binary.cpp
  io/Csv.cpp
  io/CsvText.cpp
  io/Elements.cpp
  io/InputFile.cpp
  io/MatFile.cpp
  io/Npy.cpp
  io/NpyHeader.cpp
  io/Open.cpp
  io/OpenEphys.cpp
  io/OutputFile.cpp
  io/PrbFile.cpp
  io/Probe.cpp
  io/Reader.cpp
  io/SpikeGlx.cpp
  io/Support.cpp
  io/Writer.cpp)
target_link_libraries(dspk_io PUBLIC dspk_internal
                      PRIVATE SndFile::sndfile ZLIB::ZLIB)

add_library(dspk_conformance STATIC
  conformance/Case.cpp
  conformance/Checker.cpp
  conformance/Placement.cpp
  conformance/SignalCases.cpp
  conformance/SignalReference.cpp
  conformance/Tensor.cpp)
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
add_library(dspk_library STATIC
  cluster/Assignment.cpp
  cluster/Bimodality.cpp
  cluster/Graph.cpp
  cluster/Hdbscan.cpp
  cluster/Hierarchy.cpp
  cluster/KMeans.cpp
  cluster/MergeTree.cpp
  cluster/Neighbors.cpp
  cluster/Search.cpp
  cluster/Seeding.cpp
  cluster/Tiles.cpp
  drawing/Drawing.cpp
  drawing/Panel.cpp
  fft/Fft.cpp
  fft/Filters.cpp
  fft/Frames.cpp
  fft/OverlapSave.cpp
  fft/Rows.cpp
  fft/Transform.cpp
  fft/Twiddles.cpp
  linalg/Covariance.cpp
  linalg/Eigh.cpp
  linalg/Matmul.cpp
  linalg/Pca.cpp
  linalg/Whitening.cpp
  pipeline/Apply.cpp
  pipeline/Chain.cpp
  pipeline/Conveyor.cpp
  pipeline/PipelineFile.cpp
  pipeline/Recursive.cpp
  pipeline/Sliding.cpp
  pipeline/Spatial.cpp
  pipeline/Step.cpp
  primitives/Compact.cpp
  primitives/Histogram.cpp
  primitives/Integers.cpp
  primitives/Jagged.cpp
  primitives/Movement.cpp
  primitives/Reduce.cpp
  primitives/Rows.cpp
  primitives/Scan.cpp
  primitives/Select.cpp
  primitives/Sort.cpp
  signal/Cascade.cpp
  signal/Channels.cpp
  signal/Delay.cpp
  signal/Fir.cpp
  signal/FirDesign.cpp
  signal/Iir.cpp
  signal/IirDesign.cpp
  signal/Moving.cpp
  signal/MovingPower.cpp
  signal/Peaks.cpp
  signal/Resample.cpp
  signal/Samples.cpp
  signal/Sections.cpp
  signal/Spatial.cpp
  spikes/BatchReader.cpp
  spikes/Checkpoints.cpp
  spikes/Correlator.cpp
  spikes/Correlogram.cpp
  spikes/Detector.cpp
  spikes/Drift.cpp
  spikes/Geometry.cpp
  spikes/Merging.cpp
  spikes/ParameterText.cpp
  spikes/Parameters.cpp
  spikes/Phy.cpp
  spikes/PhyFolder.cpp
  spikes/Preprocessor.cpp
  spikes/Pursuit.cpp
  spikes/Quoting.cpp
  spikes/Report.cpp
  spikes/ReportFigures.cpp
  spikes/Sections.cpp
  spikes/Sort.cpp
  spikes/Support.cpp
  spikes/Units.cpp
  spikes/Waveforms.cpp
  support/Arrays.cpp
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
