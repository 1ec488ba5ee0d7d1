# libFuzzer targets; ./run builds and starts one.
if(NOT JITAGENT_BUILD_TOOLS)
  return()
endif()

add_custom_target(fuzzers)

file(GLOB_RECURSE seeds ${PROJECT_SOURCE_DIR}/tests/fixtures/*)
list(JOIN seeds , seeds)

# jitagent_fuzzer(NAME library...) makes bin/NAME_fuzzer from NAME_fuzzer.cpp, and a test that runs
# it briefly. Without the asan or fuzz preset's instrumentation the file is only compiled.
function(jitagent_fuzzer name)
  if(JITAGENT_SANITIZE MATCHES fuzzer-no-link OR CMAKE_CXX_FLAGS MATCHES -fsanitize-coverage)
    add_executable(${name}_fuzzer ${name}_fuzzer.cpp)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz.${name} COMMAND ${name}_fuzzer -seed=1 -runs=1500 -max_len=8192 -timeout=60
             -malloc_limit_mb=256 -verbosity=0 -seed_inputs=${seeds})
    set_tests_properties(fuzz.${name} PROPERTIES LABELS fuzz TIMEOUT 600)
  else()
    add_library(${name}_fuzzer OBJECT ${name}_fuzzer.cpp)
    target_compile_options(${name}_fuzzer PRIVATE -O0)
  endif()
  target_include_directories(${name}_fuzzer PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  add_dependencies(fuzzers ${name}_fuzzer)
endfunction()

jitagent_fuzzer(dump jitagent_inspect)
jitagent_fuzzer(extension jitagent_jitdump)
jitagent_fuzzer(perf_data jitagent_attribute jitagent_report)
jitagent_fuzzer(saved_profile jitagent_inputs jitagent_report)
if(TARGET jitagent_clr_core)
  jitagent_fuzzer(pdb jitagent_clr_core)
endif()
jitagent_fuzzer(eh_frame jitagent_unwind)
if(TARGET jitagent_jvmti_frames)
  jitagent_fuzzer(frames jitagent_jvmti_frames)
endif()
