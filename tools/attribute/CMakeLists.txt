jitagent_tool_library(attribute
  SOURCES address_history.cpp code_map.cpp dump_finder.cpp jit_dump.cpp locator.cpp
          process_model.cpp
  LIBRARIES jitagent_jitdump jitagent_perf_data jitagent_symbols)
