jitagent_tool_library(profile
  SOURCES call_chain.cpp code_events.cpp diagnosis.cpp findings.cpp frame_namer.cpp interner.cpp
          load.cpp sample_filter.cpp stack_builder.cpp user_stacks.cpp
  LIBRARIES jitagent_attribute jitagent_unwind)
