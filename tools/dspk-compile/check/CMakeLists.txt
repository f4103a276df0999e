# The only part of the compiler that links the runtime.
add_library(dspk_check STATIC
  Check.cpp
  Examples.cpp
  Formula.cpp
  Inputs.cpp
  Interpreter.cpp
  Launcher.cpp
  Memory.cpp
  Problem.cpp
  Scalars.cpp
  Sizes.cpp)
# Unlike the passes, these take much of a check's time.
set_source_files_properties(Formula.cpp Interpreter.cpp Memory.cpp PROPERTIES
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O2>
                            SKIP_PRECOMPILE_HEADERS ON)
dspk_use_mlir(dspk_check)
target_link_libraries(dspk_check PUBLIC dspk_codegen PRIVATE dspk::runtime)
