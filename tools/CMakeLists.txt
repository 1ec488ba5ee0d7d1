find_package(fmt REQUIRED)

# GCC 12 warns falsely about "literal" + std::string (GCC bug 105329).
if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  add_compile_options(-Wno-restrict)
endif()

# jitagent_tool_library(NAME SOURCES file... LIBRARIES target...) makes jitagent_NAME.
function(jitagent_tool_library name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_library(jitagent_${name} STATIC ${ARG_SOURCES})
  target_include_directories(jitagent_${name} PUBLIC ${PROJECT_SOURCE_DIR})
  target_link_libraries(jitagent_${name} PUBLIC ${ARG_LIBRARIES})
endfunction()

# Each folder is one library; cli/ makes the command out of them.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
