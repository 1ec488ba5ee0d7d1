jitagent_tool_library(report
  SOURCES cost_table.cpp json_report.cpp text_report.cpp
  LIBRARIES jitagent_profile)
