# The command's CFI reader is the encoder's check.
if(NOT TARGET jitagent_jvmti_frames OR NOT TARGET jitagent_unwind
   OR NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
  return()
endif()

find_package(ZLIB REQUIRED)
jitagent_unit_test(agent_frames
  SOURCES aarch64_test.cpp captured_code.cpp prologues_test.cpp tables_test.cpp x86_64_test.cpp
  LIBRARIES jitagent_jvmti_frames jitagent_unwind ZLIB::ZLIB)
