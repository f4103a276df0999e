find_package(CLI11 REQUIRED)

# A library, so that the wheel holds the kernels once for `import dspk` and for
# the command.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(dspk_commands STATIC ${sources})
target_compile_definitions(dspk_commands PRIVATE DSPK_VERSION="${PROJECT_VERSION}")
target_link_libraries(dspk_commands PUBLIC dspk_conformance dspk::dspk
                                    PRIVATE CLI11::CLI11)
