if(NOT TARGET jitagent_dump)
  return()
endif()

jitagent_unit_test(dump SOURCES check_test.cpp reader_test.cpp written_dump_test.cpp
                   LIBRARIES jitagent_inspect opagent_static)
