add_executable(dspk Main.cpp)
target_link_libraries(dspk PRIVATE dspk_commands)
