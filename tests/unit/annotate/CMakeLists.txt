if(NOT TARGET jitagent_annotate)
  return()
endif()

jitagent_unit_test(annotate SOURCES annotate_test.cpp LIBRARIES jitagent_annotate)
target_compile_definitions(annotate_test PRIVATE JITAGENT_ZYDIS=$<BOOL:${JITAGENT_ZYDIS}>)
