jitagent_tool_library(jitdump
  SOURCES assembler.cpp dump.cpp extension.cpp method_table.cpp records.cpp source_map.cpp
          vm_facts.cpp
  LIBRARIES jitagent_base)

jitagent_expose(jitagent_jitdump include libopagent/wire)
