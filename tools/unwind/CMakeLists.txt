jitagent_tool_library(unwind
  SOURCES eh_frame.cpp expression.cpp frame_pointer.cpp machine.cpp native_rules.cpp unwinder.cpp
  LIBRARIES jitagent_jitdump jitagent_perf_data jitagent_symbols)
