find_package(Threads REQUIRED)

jitagent_tool_library(attribute
  SOURCES account.cpp code_events.cpp cures.cpp frame_namer.cpp load.cpp locator.cpp
          name_warnings.cpp roster.cpp sample_filter.cpp sampled_code.cpp sites.cpp
          stack_builder.cpp stack_warnings.cpp tree_grower.cpp user_stacks.cpp
  LIBRARIES jitagent_jit_code jitagent_perf_data jitagent_profile jitagent_unwind Threads::Threads)

# For what `jitagent record` leaves beside a recording.
target_sources(jitagent_attribute PRIVATE kept_directory.cpp unsampled.cpp)
