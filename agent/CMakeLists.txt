find_package(fmt REQUIRED)

if(JITAGENT_BUILD_CLR AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/clr/CMakeLists.txt)
  add_subdirectory(clr)
endif()
