cmake_minimum_required(VERSION 3.25)
project(
  jitagent
  VERSION 1.0.0
  DESCRIPTION "Names, source lines and stacks for JIT-compiled code in Linux perf"
  LANGUAGES C CXX)

# A parent project (FetchContent, add_subdirectory) gets libopagent alone unless it asks for more.
option(JITAGENT_BUILD_JVMTI "Build the JVM agent (needs a JDK's headers)" ${PROJECT_IS_TOP_LEVEL})
option(JITAGENT_BUILD_CLR "Build the .NET agent" ${PROJECT_IS_TOP_LEVEL})
option(JITAGENT_BUILD_TOOLS "Build the jitagent command" ${PROJECT_IS_TOP_LEVEL})
option(JITAGENT_INSTALL "Generate install rules" ${PROJECT_IS_TOP_LEVEL})
option(JITAGENT_WERROR "Treat compiler warnings as errors" OFF)
option(JITAGENT_PORTABLE "Build the libraries for glibc 2.17 and musl, as cmake/dist does" OFF)
set(JITAGENT_SANITIZE "" CACHE STRING "Value for -fsanitize=, such as address,undefined")

if(PROJECT_IS_TOP_LEVEL)
  option(BUILD_TESTING "Build the tests and benchmarks" ON)
  if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  endif()
endif()

include(cmake/Targets.cmake)

add_subdirectory(libopagent)
if(JITAGENT_BUILD_JVMTI OR JITAGENT_BUILD_CLR)
  add_subdirectory(agent)
endif()
if(JITAGENT_BUILD_TOOLS)
  add_subdirectory(tools)
endif()
if(PROJECT_IS_TOP_LEVEL AND BUILD_TESTING)
  enable_testing()
  add_subdirectory(tests)
endif()
if(JITAGENT_INSTALL)
  include(cmake/Install.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/Package.cmake)
  endif()
endif()
