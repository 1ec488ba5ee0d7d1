add_library(jitagent_jvmti_frames STATIC
  frame_rules.cpp
  table_maker.cpp
  x86_64/frame_state.cpp
  x86_64/instruction.cpp
  x86_64/interpreter.cpp
  x86_64/methods.cpp
  x86_64/stubs.cpp
  x86_64/tracer.cpp)
target_link_libraries(jitagent_jvmti_frames PUBLIC jitagent_wire opagent_static)
jitagent_in_process(jitagent_jvmti_frames)
