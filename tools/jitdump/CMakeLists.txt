jitagent_tool_library(jitdump
  SOURCES assembler.cpp dump.cpp extension.cpp records.cpp source_map.cpp
  LIBRARIES jitagent_base)

jitagent_expose(jitagent_jitdump include libopagent/wire)
