if(NOT TARGET jitagent_jvmti_core)
  return()
endif()
jitagent_unit_test(agent
  SOURCES text_test.cpp events_test.cpp hotspot_test.cpp smap_test.cpp ../opagent/harness.cpp
  LIBRARIES jitagent_jvmti_core)
