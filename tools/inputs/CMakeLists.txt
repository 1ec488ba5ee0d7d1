find_package(ZLIB REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_reader.hpp REQUIRED)

jitagent_tool_library(inputs
  SOURCES folded_reader.cpp inputs.cpp pprof_reader.cpp saved_profile.cpp unpacker.cpp
  LIBRARIES jitagent_attribute ZLIB::ZLIB)
target_include_directories(jitagent_inputs SYSTEM PRIVATE ${PROTOZERO_INCLUDE_DIR} ${UTFCPP_INCLUDE_DIR})
