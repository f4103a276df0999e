add_executable(dspk-embed Bindings.cpp Main.cpp Tables.cpp)
add_executable(dspk::embed ALIAS dspk-embed)
set_target_properties(dspk-embed PROPERTIES EXPORT_NAME embed)
target_link_libraries(dspk-embed PRIVATE dspk_internal)
