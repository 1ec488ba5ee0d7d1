# The agents' own parser, so that a mistake in their options is found before anything is started.
jitagent_tool_library(agent_options
  SOURCES ${PROJECT_SOURCE_DIR}/agent/common/messages.cpp
          ${PROJECT_SOURCE_DIR}/agent/common/options.cpp
  LIBRARIES fmt::fmt)
target_include_directories(jitagent_agent_options PUBLIC ${PROJECT_SOURCE_DIR}/include
                           PRIVATE ${PROJECT_SOURCE_DIR})
jitagent_expose(jitagent_agent_options agent/common)
target_compile_definitions(jitagent_agent_options PRIVATE JITAGENT_VERSION="${PROJECT_VERSION}")

jitagent_tool_library(record
  SOURCES agent_fit.cpp agents.cpp attach.cpp attach_socket.cpp borrowed_dumps.cpp child.cpp
          cpu_meter.cpp doctor.cpp dotnet.cpp environment.cpp find_jvm.cpp intervals.cpp jvm.cpp
          keep.cpp kernel.cpp launched.cpp perf.cpp recorder.cpp renewal.cpp running.cpp session.cpp
          symbol_reader.cpp target.cpp work_dir.cpp
  LIBRARIES jitagent_agent_options jitagent_attribute jitagent_sampler)
jitagent_expose(jitagent_record libopagent/cfi)

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR}
           OUTPUT_VARIABLE libdir_from_bindir)
set_property(SOURCE agents.cpp PROPERTY COMPILE_DEFINITIONS
             JITAGENT_LIBDIR_FROM_BINDIR="${libdir_from_bindir}")
