jitagent_tool_library(events SOURCES call_chain.cpp description.cpp LIBRARIES jitagent_base)
