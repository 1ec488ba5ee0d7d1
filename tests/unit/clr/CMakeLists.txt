if(NOT TARGET jitagent_clr)
  return()
endif()

# For the end-to-end tests.
add_library(other_profiler MODULE other_profiler.cpp)
target_include_directories(other_profiler PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(other_profiler PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

if(TARGET jitagent_jitdump)
  jitagent_unit_test(clr
    SOURCES agent_test.cpp fake_runtime.cpp formats_test.cpp
            ${PROJECT_SOURCE_DIR}/agent/clr/profiler.cpp
    LIBRARIES jitagent_clr_core jitagent_jitdump)
endif()
