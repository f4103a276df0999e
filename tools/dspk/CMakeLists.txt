find_package(CLI11 REQUIRED)

add_executable(dspk Cache.cpp Devices.cpp Main.cpp Run.cpp Selftest.cpp)
target_compile_definitions(dspk PRIVATE DSPK_VERSION="${PROJECT_VERSION}")
target_link_libraries(dspk PRIVATE dspk_conformance dspk::dspk CLI11::CLI11)
