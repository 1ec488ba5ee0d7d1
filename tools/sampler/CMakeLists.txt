find_package(Threads REQUIRED)

jitagent_tool_library(sampler
  SOURCES event.cpp existing.cpp kernel_events.cpp piece.cpp ring.cpp sampler.cpp stack_ends.cpp
          waits.cpp watched_thread.cpp
  LIBRARIES jitagent_events Threads::Threads)
