find_package(CLI11 REQUIRED)

add_executable(jitagent
  attach_command.cpp
  doctor_command.cpp
  main.cpp
  command.cpp
  export_command.cpp
  help.cpp
  inspect_command.cpp
  load_options.cpp
  parser.cpp
  record_command.cpp
  report_command.cpp
)
target_link_libraries(jitagent PRIVATE
  CLI11::CLI11
  jitagent_base
  jitagent_export
  jitagent_inspect
  jitagent_record
  jitagent_report
)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS JITAGENT_VERSION="${PROJECT_VERSION}")
# Optimising CLI11 takes long, to save microseconds once.
set_property(SOURCE parser.cpp PROPERTY COMPILE_OPTIONS -O0)
