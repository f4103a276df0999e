# dspk_schema: the pack format, as "runtime/pack/Pack_generated.h".

find_program(FLATC flatc REQUIRED)
add_custom_command(
  OUTPUT Pack_generated.h
  COMMAND ${FLATC} --cpp --cpp-std c++17 --scoped-enums --gen-object-api
          -o ${CMAKE_CURRENT_BINARY_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/Pack.fbs
  # The object API gives each table a method Pack(), which in the table of that
  # name would be a constructor. CreatePack() does the same.
  COMMAND sed -i -e "/static .* Pack(.*const PackT/d" -e "/ Pack::Pack(/,/^}/d"
          Pack_generated.h
  DEPENDS Pack.fbs
  VERBATIM)
add_library(dspk_schema INTERFACE ${CMAKE_CURRENT_BINARY_DIR}/Pack_generated.h)
target_include_directories(dspk_schema INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(dspk_schema SYSTEM INTERFACE ${PROJECT_BINARY_DIR})
