find_package(CLI11 REQUIRED)

add_executable(jitagent
  attach_command.cpp
  doctor_command.cpp
  main.cpp
  command.cpp
  help.cpp
  inspect_command.cpp
  load_options.cpp
  parser.cpp
  report_command.cpp
)
target_link_libraries(jitagent PRIVATE
  jitagent_record
  CLI11::CLI11
  jitagent_base
  jitagent_inspect
  jitagent_report
)
set_property(SOURCE main.cpp PROPERTY COMPILE_DEFINITIONS JITAGENT_VERSION="${PROJECT_VERSION}")
# Optimising CLI11 takes long, to save microseconds once.
set_property(SOURCE parser.cpp PROPERTY COMPILE_OPTIONS -O0)
