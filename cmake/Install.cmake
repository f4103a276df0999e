# What `cmake --install` and CPack deliver. The result works wherever it is moved.

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS dspk_runtime dspk-embed EXPORT dspk)
install(DIRECTORY runtime/include/ TYPE INCLUDE)
set(pc_libraries -ldspk_runtime)

if(TARGET dspk::dspk)
  install(TARGETS dspk_library EXPORT dspk)
  install(TARGETS dspk)
  install(DIRECTORY lib/include/ TYPE INCLUDE)
  install(DIRECTORY kernels_src/ DESTINATION ${CMAKE_INSTALL_DATADIR}/dspk/kernels)
  string(PREPEND pc_libraries "-ldspk ")
endif()

foreach(tool dspk-compile dspk-lsp dspk-opt dspk-tune)
  if(TARGET ${tool})
    # LLVM's shared libraries lie outside the loader's path.
    set_target_properties(${tool} PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
    install(TARGETS ${tool})
  endif()
endforeach()
if(DSPK_COMPILER AND NOT DSPK_BUILD_COMPILER)
  file(REAL_PATH ${DSPK_COMPILER} compiler)
  install(PROGRAMS ${compiler} TYPE BIN RENAME dspk-compile)
endif()

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/dspk)
configure_package_config_file(cmake/dspkConfig.cmake.in dspkConfig.cmake
  INSTALL_DESTINATION ${package_dir} PATH_VARS CMAKE_INSTALL_BINDIR)
write_basic_package_version_file(dspkConfigVersion.cmake
  COMPATIBILITY SameMinorVersion)
install(EXPORT dspk NAMESPACE dspk:: FILE dspkTargets.cmake
        DESTINATION ${package_dir})
install(FILES ${PROJECT_BINARY_DIR}/dspkConfig.cmake
              ${PROJECT_BINARY_DIR}/dspkConfigVersion.cmake
              cmake/DspkKernels.cmake cmake/FindSndFile.cmake
        DESTINATION ${package_dir})

file(RELATIVE_PATH pc_includes
     ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/dspk.pc.in dspk.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/dspk.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR TGZ)
set(CPACK_SYSTEM_NAME ${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_STRIP_FILES ON)
include(CPack)
