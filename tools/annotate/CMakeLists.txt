option(JITAGENT_ZYDIS "Decode x86-64 with Zydis, which unlike Capstone 4 knows all of AVX-512" ON)

find_path(CAPSTONE_INCLUDE_DIR capstone/capstone.h REQUIRED)
find_library(CAPSTONE_LIBRARY capstone REQUIRED)

jitagent_tool_library(annotate
  SOURCES annotation.cpp disassembler.cpp json_listing.cpp text_listing.cpp
  LIBRARIES jitagent_report ${CAPSTONE_LIBRARY})
target_include_directories(jitagent_annotate SYSTEM PRIVATE ${CAPSTONE_INCLUDE_DIR})

# Distributions have no static Zydis, so a static link puts no_zydis.cpp in this file's place.
if(JITAGENT_ZYDIS)
  find_path(ZYDIS_INCLUDE_DIR Zydis/Zydis.h REQUIRED)
  find_library(ZYDIS_LIBRARY Zydis REQUIRED)
  jitagent_tool_library(zydis SOURCES zydis_decoder.cpp LIBRARIES ${ZYDIS_LIBRARY})
  target_include_directories(jitagent_zydis SYSTEM PRIVATE ${ZYDIS_INCLUDE_DIR})
else()
  jitagent_tool_library(zydis SOURCES no_zydis.cpp)
endif()
target_link_libraries(jitagent_annotate PRIVATE jitagent_zydis)
