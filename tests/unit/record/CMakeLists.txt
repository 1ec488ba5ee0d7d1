if(NOT TARGET jitagent_record)
  return()
endif()

jitagent_unit_test(record SOURCES record_test.cpp LIBRARIES jitagent_record)
