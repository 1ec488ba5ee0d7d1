find_package(CLI11 REQUIRED)

jitagent_tool_library(cli_values SOURCES values.cpp LIBRARIES jitagent_base)

add_executable(jitagent
  attach_command.cpp
  doctor_command.cpp
  main.cpp
  command.cpp
  export_command.cpp
  help.cpp
  inspect_command.cpp
  load_options.cpp
  record_command.cpp
  report_command.cpp
)
target_link_libraries(jitagent PRIVATE
  CLI11::CLI11
  jitagent_base
  jitagent_cli_values
  jitagent_export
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
