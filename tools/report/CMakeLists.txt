jitagent_tool_library(report
  SOURCES call_tree.cpp comparison.cpp cost.cpp cost_table.cpp diff_report.cpp json_report.cpp
          methods.cpp terminal.cpp terminal_report.cpp text_report.cpp top_screen.cpp
          tree_report.cpp
  LIBRARIES jitagent_profile)
