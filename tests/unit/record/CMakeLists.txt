if(NOT TARGET jitagent_record)
  return()
endif()

jitagent_unit_test(record SOURCES record_test.cpp sampler_test.cpp unsampled_test.cpp
                   LIBRARIES jitagent_attribute jitagent_record)
