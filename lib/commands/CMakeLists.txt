find_package(CLI11 REQUIRED)
find_package(Freetype REQUIRED)
find_package(PNG 1.6 REQUIRED)
find_file(DSPK_FONT DejaVuSans.ttf PATHS /usr/share/fonts/truetype/dejavu
          DOC "The font that is built in, for the text of PNG plots" REQUIRED)

# A library, so that the wheel holds the kernels once for `import dspk` and for
# the command.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(dspk_commands STATIC ${sources})
target_compile_definitions(dspk_commands PRIVATE DSPK_VERSION="${PROJECT_VERSION}")
target_link_libraries(dspk_commands PUBLIC dspk_conformance dspk::dspk
                                    PRIVATE CLI11::CLI11 Freetype::Freetype PNG::PNG)
set_source_files_properties(Font.cpp PROPERTIES
  COMPILE_DEFINITIONS DSPK_FONT="${DSPK_FONT}" OBJECT_DEPENDS ${DSPK_FONT})
