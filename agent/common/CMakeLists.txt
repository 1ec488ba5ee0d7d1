add_library(jitagent_agent_common STATIC messages.cpp options.cpp recorder.cpp unicode.cpp)
target_include_directories(jitagent_agent_common PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_definitions(jitagent_agent_common PRIVATE JITAGENT_VERSION="${PROJECT_VERSION}")
# Without the separator fmt would pull the C++ runtime's locales into every agent.
target_compile_definitions(jitagent_agent_common PUBLIC FMT_STATIC_THOUSANDS_SEPARATOR=44
                           FMT_USE_LOCALE=0)
target_link_libraries(jitagent_agent_common PUBLIC opagent_static fmt::fmt-header-only)
jitagent_in_process(jitagent_agent_common)
