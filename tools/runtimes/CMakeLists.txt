file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
jitagent_tool_library(runtimes SOURCES ${sources}
                      LIBRARIES jitagent_events jitagent_jitdump jitagent_symbols)
