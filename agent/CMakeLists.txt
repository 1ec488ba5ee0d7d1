find_package(fmt REQUIRED)

add_subdirectory(common)
if(JITAGENT_BUILD_JVMTI)
  add_subdirectory(jvmti)
endif()
if(JITAGENT_BUILD_CLR)
  add_subdirectory(clr)
endif()
