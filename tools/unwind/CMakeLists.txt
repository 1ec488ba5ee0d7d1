find_package(tsl-robin-map REQUIRED)

jitagent_tool_library(unwind
  SOURCES code_address.cpp eh_frame.cpp expression.cpp frame_pointers.cpp prologue.cpp machine.cpp
          lost_frame_pointer.cpp native_rules.cpp unwinder.cpp
  LIBRARIES jitagent_runtimes tsl::robin_map)
