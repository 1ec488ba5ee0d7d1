jitagent_tool_library(process SOURCES address_history.cpp mapped_files.cpp process_model.cpp
                      LIBRARIES jitagent_events jitagent_symbols)
