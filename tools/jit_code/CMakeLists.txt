jitagent_tool_library(jit_code
  SOURCES code_map.cpp dump_finder.cpp file_places.cpp perf_map.cpp thread_names.cpp
          timed_dump.cpp
  LIBRARIES jitagent_process jitagent_runtimes)
