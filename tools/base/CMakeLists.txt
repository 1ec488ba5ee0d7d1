jitagent_tool_library(base
  SOURCES byte_reader.cpp error.cpp input_file.cpp json_writer.cpp output_file.cpp progress.cpp
          text.cpp
  LIBRARIES fmt::fmt)

# RapidJSON's own CMake package differs between distributions.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/writer.h REQUIRED)
target_include_directories(jitagent_base SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR})
