if(NOT TARGET jitagent_symbols)
  return()
endif()

find_package(Threads REQUIRED)
jitagent_unit_test(demangler SOURCES demangler_test.cpp LIBRARIES jitagent_symbols Threads::Threads)
