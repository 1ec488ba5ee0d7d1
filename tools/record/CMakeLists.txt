jitagent_tool_library(record
  SOURCES agents.cpp attach.cpp child.cpp doctor.cpp environment.cpp jvm.cpp kernel.cpp perf.cpp
          record.cpp target.cpp work_dir.cpp
  LIBRARIES jitagent_base jitagent_jitdump)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
           OUTPUT_VARIABLE libdir_from_bindir)
set_property(SOURCE agents.cpp PROPERTY COMPILE_DEFINITIONS
             JITAGENT_LIBDIR_FROM_BINDIR="${libdir_from_bindir}")
