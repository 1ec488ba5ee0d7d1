# Only headers are needed, and those of any JDK give one binary for all. FindJNI would also want
# libraries, and knows only a fixed list of places.
find_program(JITAGENT_JAVAC javac)
if(JITAGENT_JAVAC)
  file(REAL_PATH ${JITAGENT_JAVAC} javac)
  cmake_path(GET javac PARENT_PATH javac_bin)
endif()
file(GLOB installed_jdks /usr/lib/jvm/*)
find_path(JITAGENT_JDK_INCLUDE jvmticmlr.h
  HINTS ${JAVA_HOME} ENV JAVA_HOME ${javac_bin}/.. ${installed_jdks}
  PATH_SUFFIXES include
  NO_CMAKE_FIND_ROOT_PATH)
if(NOT JITAGENT_JDK_INCLUDE)
  message(FATAL_ERROR "The JVM agent needs a JDK's headers. Install a JDK (Debian: "
          "default-jdk-headless), set JAVA_HOME, or pass -DJITAGENT_BUILD_JVMTI=OFF.")
endif()

add_subdirectory(frames)

# All but the entry points, so that unit tests can link it.
add_library(jitagent_jvmti_core STATIC
  class_reporter.cpp
  code_reporter.cpp
  event_methods.cpp
  hotspot/class_reader.cpp
  hotspot/header_finder.cpp
  hotspot/interpreter_layout.cpp
  hotspot/vm_memory.cpp
  hotspot/vm_structs.cpp
  java_names.cpp
  method_describer.cpp
  method_names.cpp
  reported_bodies.cpp
  smap.cpp
  thread_reporter.cpp
  vm_identity.cpp)
target_include_directories(jitagent_jvmti_core SYSTEM PUBLIC ${JITAGENT_JDK_INCLUDE}
                           ${JITAGENT_JDK_INCLUDE}/linux)
target_link_libraries(jitagent_jvmti_core PUBLIC jitagent_agent_common jitagent_jvmti_frames
                      ${CMAKE_DL_LIBS})
jitagent_in_process(jitagent_jvmti_core)

add_library(jitagent_jvmti SHARED entry_points.cpp first_copy.cpp session.cpp)
set_target_properties(jitagent_jvmti PROPERTIES OUTPUT_NAME jitagent NO_SONAME ON)
target_link_libraries(jitagent_jvmti PRIVATE jitagent_jvmti_core)
jitagent_link_in_process(jitagent_jvmti ${CMAKE_CURRENT_SOURCE_DIR}/libjitagent.map)
