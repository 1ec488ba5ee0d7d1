if(NOT TARGET jitagent_jitdump)
  return()
endif()

jitagent_unit_test(jitdump SOURCES check_test.cpp reader_test.cpp vm_facts_test.cpp written_dump_test.cpp
                   LIBRARIES jitagent_inspect opagent_static)

# Only compiled here, so that the fixtures can still be regenerated when the API has changed.
add_library(dump_fixture_writer OBJECT ${PROJECT_SOURCE_DIR}/tests/fixtures/dumps/write_dump.c
            ${PROJECT_SOURCE_DIR}/tests/fixtures/dumps/write_vm_facts.c)
target_link_libraries(dump_fixture_writer PRIVATE opagent_static)
set_target_properties(dump_fixture_writer PROPERTIES UNITY_BUILD OFF)  # each has its own main
