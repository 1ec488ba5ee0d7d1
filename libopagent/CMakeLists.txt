# The wire formats and the public headers' constants, for the writer and for readers.
add_library(jitagent_wire INTERFACE)
target_include_directories(jitagent_wire INTERFACE ${PROJECT_SOURCE_DIR}
                           ${PROJECT_SOURCE_DIR}/include)

# Nothing here may need the C++ runtime library: C programs link libopagent.a with libc alone.
add_library(opagent_objects OBJECT
  api.cpp
  dump_clock.cpp
  dump_file.cpp
  dump_place.cpp
  extension_blocks.cpp
  function_check.cpp
  line_table.cpp
  live_code.cpp
  oprofile_records.cpp
  perf_records.cpp
  process.cpp
  settings.cpp
  cfi/cfi.cpp
  cfi/placement.cpp
  cfi/table.cpp
  vm_blocks.cpp
  writer.cpp)
target_link_libraries(opagent_objects PRIVATE jitagent_wire)
target_compile_options(opagent_objects PRIVATE -fno-exceptions -fno-rtti -U_GLIBCXX_ASSERTIONS)
target_compile_definitions(opagent_objects PRIVATE _GLIBCXX_NO_ASSERTIONS)
jitagent_in_process(opagent_objects)

add_library(opagent SHARED $<TARGET_OBJECTS:opagent_objects>)
set_target_properties(opagent PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 1)
jitagent_link_in_process(opagent ${CMAKE_CURRENT_SOURCE_DIR}/libopagent.map)

add_library(opagent_static STATIC $<TARGET_OBJECTS:opagent_objects>)
set_target_properties(opagent_static PROPERTIES OUTPUT_NAME opagent
                      ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
target_link_options(opagent_static INTERFACE -pthread)

foreach(target opagent opagent_static)
  target_include_directories(${target} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
  add_library(jitagent::${target} ALIAS ${target})
endforeach()
