if(NOT TARGET jitagent_report)
  return()
endif()

jitagent_unit_test(report SOURCES lookup_test.cpp perf_data_test.cpp profile_test.cpp
                   runtimes_test.cpp stacks_test.cpp
                   LIBRARIES jitagent_attribute jitagent_report)
