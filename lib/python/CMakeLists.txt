# dspk-python: the package `dspk`, importable from <build>/python.

if(NOT Python_EXECUTABLE AND EXISTS ${PROJECT_SOURCE_DIR}/.venv/bin/python)
  set(Python_EXECUTABLE ${PROJECT_SOURCE_DIR}/.venv/bin/python
      CACHE FILEPATH "The Python that the package is built for")
endif()
find_package(Python 3.11 COMPONENTS Interpreter Development.Module)
if(Python_FOUND)
  execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir
    OUTPUT_VARIABLE installed OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
endif()
if(NOT installed)
  message(STATUS "No Python with nanobind, so the Python package is left out")
  return()
endif()
# pip gives each build a nanobind in a new folder, which would defeat ccache.
cmake_path(GET installed PARENT_PATH installed)
file(COPY ${installed}/ DESTINATION nanobind PATTERN __pycache__ EXCLUDE)
set(nanobind_DIR ${CMAKE_CURRENT_BINARY_DIR}/nanobind/cmake)
find_package(nanobind 3 CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/dspk)

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp)
nanobind_add_module(dspk-python NOMINSIZE NOSTRIP NB_SUPPRESS_WARNINGS
                    NB_DOMAIN dspk ${sources})
target_link_libraries(dspk-python PRIVATE dspk_commands)
target_compile_definitions(dspk-python PRIVATE DSPK_VERSION="${PROJECT_VERSION}")
# Another module in the process may hold another copy of the runtime.
target_link_options(dspk-python PRIVATE LINKER:--exclude-libs,ALL)
set_target_properties(dspk-python PROPERTIES
  OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package}
  DSPK_INTERPRETER ${Python_EXECUTABLE})

if(SKBUILD)
  install(TARGETS dspk-python LIBRARY DESTINATION dspk COMPONENT python)
endif()

# Links, so that an edit to the Python source needs no build.
file(MAKE_DIRECTORY ${package})
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/dspk
     dspk/*)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/dspk/${entry} ${package}/${entry}
       SYMBOLIC)
endforeach()
