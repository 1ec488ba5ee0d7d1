if(NOT TARGET jitagent_cli_values)
  return()
endif()

jitagent_unit_test(cli SOURCES values_test.cpp LIBRARIES jitagent_cli_values)
