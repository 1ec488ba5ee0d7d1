find_package(fmt REQUIRED)

# GCC 12 warns falsely about "literal" + std::string (GCC bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)
endif()

# Lets a target, and those that link it, include from these folders of the project and no others.
function(jitagent_expose target)
  set(root ${CMAKE_CURRENT_BINARY_DIR}/include)
  foreach(folder IN LISTS ARGN)
    cmake_path(GET folder PARENT_PATH parent)
    file(MAKE_DIRECTORY ${root}/${parent})
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${root}/${folder} SYMBOLIC)
  endforeach()
  target_include_directories(${target} PUBLIC ${root})
endfunction()

# jitagent_tool_library(NAME SOURCES file... LIBRARIES target...) makes jitagent_NAME.
# It sees the headers of the folders that it links, and may link only those listed before it below.
function(jitagent_tool_library name)
  cmake_path(GET CMAKE_CURRENT_SOURCE_DIR FILENAME folder)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  foreach(library IN LISTS ARG_LIBRARIES)
    if(library MATCHES "^jitagent_" AND NOT TARGET ${library})
      message(FATAL_ERROR "tools/${folder} links ${library}, which comes later in the pipeline.")
    endif()
  endforeach()
  add_library(jitagent_${name} STATIC ${ARG_SOURCES})
  jitagent_expose(jitagent_${name} tools/${folder})
  target_link_libraries(jitagent_${name} PUBLIC ${ARG_LIBRARIES})
endfunction()

# The pipeline, in the order in which a sample passes through it. See docs/architecture.md.
foreach(folder
    base
    events
    perf_data
    sampler
    jitdump
    symbols
    runtimes
    process
    jit_code
    unwind
    profile
    attribute
    inputs
    report
    annotate
    export
    inspect
    record
    cli)
  add_subdirectory(${folder})
endforeach()
