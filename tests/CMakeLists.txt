find_package(Catch2 REQUIRED)

# Test code is not optimised: that halves its build time, and the code under test still is.
add_library(jitagent_test_main OBJECT support/catch_main.cpp)
target_include_directories(jitagent_test_main PUBLIC ${PROJECT_SOURCE_DIR})
target_compile_options(jitagent_test_main PUBLIC -O0)
target_compile_definitions(jitagent_test_main
                           PUBLIC JITAGENT_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
if(Catch2_VERSION VERSION_LESS 3)
  target_link_libraries(jitagent_test_main PUBLIC Catch2::Catch2)
else()
  target_link_libraries(jitagent_test_main PUBLIC Catch2::Catch2WithMain)
endif()

add_custom_target(unit_tests)

# jitagent_unit_test(NAME SOURCES file... LIBRARIES target...) makes bin/NAME_test.
function(jitagent_unit_test name)
  cmake_parse_arguments(ARG "" "" "SOURCES;LIBRARIES" ${ARGN})
  add_executable(${name}_test ${ARG_SOURCES})
  target_link_libraries(${name}_test PRIVATE jitagent_test_main ${ARG_LIBRARIES})
  set_target_properties(${name}_test PROPERTIES UNITY_BUILD ON)
  add_dependencies(unit_tests ${name}_test)
  add_test(NAME unit.${name} COMMAND ${name}_test)
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 300)
endfunction()

# Each folder decides for itself whether the part it tests is being built.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt unit/*/CMakeLists.txt bench/*/CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
