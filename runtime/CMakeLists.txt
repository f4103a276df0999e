add_subdirectory(pack)
