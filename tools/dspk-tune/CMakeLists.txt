# Links no LLVM, so that it can run on a machine that has only the device.
find_package(CLI11 REQUIRED)
find_package(nlohmann_json REQUIRED)
add_executable(dspk-tune Candidates.cpp Main.cpp Table.cpp)
target_link_libraries(dspk-tune PRIVATE dspk_internal CLI11::CLI11
                      nlohmann_json::nlohmann_json)
