find_package(fmt REQUIRED)

add_subdirectory(common)
if(JITAGENT_BUILD_JVMTI)
  add_subdirectory(jvmti)
endif()
if(JITAGENT_BUILD_CLR AND EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/clr/CMakeLists.txt)
  add_subdirectory(clr)
endif()
