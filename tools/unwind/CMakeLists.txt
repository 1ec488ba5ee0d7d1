find_package(tsl-robin-map REQUIRED)

jitagent_tool_library(unwind
  SOURCES code_address.cpp eh_frame.cpp expression.cpp frame_pointers.cpp lost_frame_pointer.cpp
          lost_link_register.cpp machine.cpp native_rules.cpp prologue_aarch64.cpp
          prologue_x86_64.cpp unwinder.cpp
  LIBRARIES jitagent_runtimes tsl::robin_map)
