if(NOT TARGET jitagent_unwind)
  return()
endif()

find_package(Threads REQUIRED)
jitagent_unit_test(unwinder SOURCES generated_code_test.cpp own_process_test.cpp
                   LIBRARIES jitagent_unwind Threads::Threads)
