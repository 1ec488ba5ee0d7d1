find_package(tsl-robin-map REQUIRED)

jitagent_tool_library(report
  SOURCES cost.cpp cost_table.cpp json_report.cpp terminal.cpp terminal_report.cpp text_report.cpp
  LIBRARIES jitagent_profile tsl::robin_map)
