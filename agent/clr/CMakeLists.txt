# All but the entry point, so that tests can link it.
add_library(jitagent_clr_core STATIC
  formats/metadata.cpp
  formats/pe_image.cpp
  formats/portable_pdb.cpp
  reported_versions.cpp
  module.cpp
  names.cpp
  precompiled_queue.cpp
  reporter.cpp
  runtime.cpp
  source_lines.cpp)
find_package(Threads REQUIRED)
target_link_libraries(jitagent_clr_core PUBLIC jitagent_agent_common Threads::Threads)
jitagent_in_process(jitagent_clr_core)

add_library(jitagent_clr SHARED profiler.cpp)
set_target_properties(jitagent_clr PROPERTIES NO_SONAME ON)
target_link_libraries(jitagent_clr PRIVATE jitagent_clr_core)
jitagent_link_in_process(jitagent_clr ${CMAKE_CURRENT_SOURCE_DIR}/libjitagent_clr.map)
