find_package(Threads REQUIRED)
jitagent_unit_test(opagent
  SOURCES address_map_test.cpp api_test.cpp extension_test.cpp fault_test.cpp harness.cpp
          injected_faults.cpp
  LIBRARIES opagent_static Threads::Threads)
target_link_options(opagent_test PRIVATE LINKER:--wrap=malloc,--wrap=reallocarray,--wrap=syscall)
