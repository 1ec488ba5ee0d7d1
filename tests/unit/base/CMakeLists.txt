if(NOT TARGET jitagent_base)
  return()
endif()

jitagent_unit_test(base SOURCES base_test.cpp LIBRARIES jitagent_base)
