add_library(jitagent_jvmti_frames STATIC
  aarch64/decoder.cpp
  aarch64/interpreter.cpp
  aarch64/methods.cpp
  aarch64/stubs.cpp
  frame_rules.cpp
  frame_state.cpp
  stub_entry.cpp
  table_maker.cpp
  tracer.cpp
  x86_64/decoder.cpp
  x86_64/interpreter.cpp
  x86_64/methods.cpp
  x86_64/stubs.cpp)
target_link_libraries(jitagent_jvmti_frames PUBLIC jitagent_wire opagent_static)
jitagent_in_process(jitagent_jvmti_frames)
