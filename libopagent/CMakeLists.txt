# The wire formats and the public headers' constants, for the writer and for readers.
add_library(jitagent_wire INTERFACE)
target_include_directories(jitagent_wire INTERFACE ${PROJECT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR}/include)
