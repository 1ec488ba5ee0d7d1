jitagent_tool_library(base
  SOURCES byte_reader.cpp error.cpp input_file.cpp json_writer.cpp output_file.cpp progress.cpp
          text.cpp
  LIBRARIES fmt::fmt)

# RapidJSON's own CMake package differs between distributions.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/writer.h REQUIRED)
target_include_directories(jitagent_base SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
# RapidJSON 1.1.0 finds that its stack is unallocated by adding to a null pointer.
set_property(SOURCE json_writer.cpp PROPERTY COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
