jitagent_tool_library(inspect
  SOURCES check.cpp function_view.cpp record_view.cpp summary.cpp
  LIBRARIES jitagent_jitdump)
