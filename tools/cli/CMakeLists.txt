find_package(CLI11 REQUIRED)

jitagent_tool_library(cli_values SOURCES values.cpp LIBRARIES jitagent_base)

add_executable(jitagent
  annotate_command.cpp
  attach_command.cpp
  diff_command.cpp
  doctor_command.cpp
  main.cpp
  command.cpp
  export_command.cpp
  generate_command.cpp
  help.cpp
  inspect_command.cpp
  load_options.cpp
  record_command.cpp
  report_command.cpp
  top_command.cpp
  tree_command.cpp
)
target_link_libraries(jitagent PRIVATE
  CLI11::CLI11
  jitagent_annotate
  jitagent_base
  jitagent_cli_values
  jitagent_export
  jitagent_inputs
  jitagent_inspect
  jitagent_record
  jitagent_report
)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS JITAGENT_VERSION="${PROJECT_VERSION}")
# Optimising CLI11 takes long, to save microseconds once. Work that takes time belongs in a library.
target_compile_options(jitagent PRIVATE -O0)
if(NOT CMAKE_UNITY_BUILD)
  target_precompile_headers(jitagent PRIVATE <CLI/App.hpp> <CLI/Config.hpp> <CLI/Formatter.hpp>)
endif()

# The command writes its own man page and completion, so it must run on the machine that builds it.
if(NOT CMAKE_CROSSCOMPILING)
  add_custom_command(TARGET jitagent POST_BUILD
    COMMAND jitagent generate man -o jitagent.1
    COMMAND jitagent generate bash -o jitagent.bash
    BYPRODUCTS jitagent.1 jitagent.bash
    VERBATIM)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jitagent.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/jitagent.bash RENAME jitagent
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
endif()
