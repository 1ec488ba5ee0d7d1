find_package(tsl-robin-map REQUIRED)

jitagent_tool_library(profile
  SOURCES diagnosis.cpp interner.cpp merge.cpp selection.cpp
  LIBRARIES jitagent_runtimes tsl::robin_map)
