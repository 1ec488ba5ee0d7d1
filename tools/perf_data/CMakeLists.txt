find_path(ZSTD_INCLUDE_DIR zstd.h REQUIRED)
find_library(ZSTD_LIBRARY zstd REQUIRED)

jitagent_tool_library(perf_data
  SOURCES decompressor.cpp event.cpp file_header.cpp metadata.cpp recording.cpp records.cpp
  LIBRARIES jitagent_events ${ZSTD_LIBRARY})
target_include_directories(jitagent_perf_data SYSTEM PUBLIC ${ZSTD_INCLUDE_DIR})
