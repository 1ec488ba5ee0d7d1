add_executable(write_bench write_bench.cpp)
target_include_directories(write_bench PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(write_bench PRIVATE ${CMAKE_DL_LIBS})

if(TARGET jitagent_jvmti)
  add_library(empty_agent MODULE empty_agent.cpp)
  target_include_directories(empty_agent SYSTEM PRIVATE ${JITAGENT_JDK_INCLUDE}
                             ${JITAGENT_JDK_INCLUDE}/linux)
endif()
