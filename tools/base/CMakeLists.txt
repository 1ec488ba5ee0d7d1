jitagent_tool_library(base
  SOURCES byte_reader.cpp error.cpp files.cpp full_screen.cpp input_file.cpp json_writer.cpp
          output_file.cpp proc.cpp progress.cpp text.cpp
  LIBRARIES fmt::fmt)

# The CMake packages of RapidJSON and utfcpp differ between distributions.
find_path(RAPIDJSON_INCLUDE_DIR rapidjson/writer.h REQUIRED)
find_path(UTFCPP_INCLUDE_DIR utf8.h PATH_SUFFIXES utf8cpp REQUIRED)
target_include_directories(jitagent_base SYSTEM PRIVATE ${RAPIDJSON_INCLUDE_DIR}
                           ${UTFCPP_INCLUDE_DIR})
# RapidJSON 1.1.0 finds that its stack is unallocated by adding to a null pointer.
set_property(SOURCE json_writer.cpp PROPERTY COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
