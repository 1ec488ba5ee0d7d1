if(NOT TARGET jitagent_export)
  return()
endif()

jitagent_unit_test(export SOURCES content_test.cpp export_test.cpp readers.cpp
                   LIBRARIES jitagent_export)
target_include_directories(export_test SYSTEM PRIVATE ${MINIZIP_INCLUDE_DIR}
                           ${PROTOZERO_INCLUDE_DIR} ${RAPIDJSON_INCLUDE_DIR})
# For RapidJSON, as in tools/base.
set_property(SOURCE readers.cpp PROPERTY COMPILE_OPTIONS -fno-sanitize=pointer-overflow)
