find_package(Threads REQUIRED)
find_package(ZLIB REQUIRED)
find_path(PROTOZERO_INCLUDE_DIR protozero/pbf_builder.hpp REQUIRED)
find_path(MINIZIP_INCLUDE_DIR unzip.h PATH_SUFFIXES minizip REQUIRED)
find_library(MINIZIP_LIBRARY minizip REQUIRED)

# In the order in which the page runs them.
set(scripts text.js profile.js subset.js tree.js search.js palette.js painter.js graph.js view.js
            threads.js heading.js details.js table.js activity.js input.js page.js)
list(TRANSFORM scripts PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/page/)
add_custom_command(OUTPUT page.cpp
  COMMAND ${CMAKE_COMMAND} "-DSCRIPTS=${scripts}" -DOUTPUT=page.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/page/embed.cmake
  DEPENDS ${scripts} page/start.js page/page.html page/page.css page/embed.cmake
  COMMENT "Embedding the flame graph page"
  VERBATIM)
# clang-tidy reads the other files as one, with nothing built.
set_property(SOURCE ${CMAKE_CURRENT_BINARY_DIR}/page.cpp PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)

jitagent_tool_library(export
  SOURCES encoders.cpp export.cpp firefox.cpp firefox/profile_builder.cpp firefox/profile_writer.cpp
          folded.cpp formats.cpp html.cpp pprof.cpp source_path.cpp stack_walk.cpp
          ${CMAKE_CURRENT_BINARY_DIR}/page.cpp
  LIBRARIES jitagent_attribute ${MINIZIP_LIBRARY} Threads::Threads ZLIB::ZLIB)
target_include_directories(jitagent_export SYSTEM PRIVATE
                           ${MINIZIP_INCLUDE_DIR} ${PROTOZERO_INCLUDE_DIR})
