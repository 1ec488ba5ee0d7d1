# Settings and helpers that every target of the project shares.

# Plain lib/ on every distribution: documented paths and the command's search for the agents use it.
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_INSTALL_LIBDIR lib CACHE STRING "Library directory below the prefix")
endif()
include(GNUInstallDirs)

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)

# The build tree has the shape of an installed one, so the command finds the agents in both.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_options(-Wall -Wextra -Wshadow $<$<BOOL:${JITAGENT_WERROR}>:-Werror>)
# In a unity build GCC takes each source for a header, in which anonymous namespaces would be a fault.
if(CMAKE_UNITY_BUILD)
  add_compile_options($<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-subobject-linkage>)
endif()
add_compile_definitions(_FILE_OFFSET_BITS=64)
if(JITAGENT_SANITIZE)
  add_compile_options(-fsanitize=${JITAGENT_SANITIZE} -fno-sanitize-recover=all
                      -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${JITAGENT_SANITIZE})
endif()
if(JITAGENT_PORTABLE)
  add_compile_options(-include ${PROJECT_SOURCE_DIR}/cmake/portable/old_glibc.h -D_GNU_SOURCE)
endif()

# Compiles a target for life inside someone else's process.
function(jitagent_in_process target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
  target_compile_options(${target} PRIVATE -ffunction-sections -fdata-sections)
endfunction()

# Links a shared library that needs only libc and exports only what `version_script` names.
# It is never unmapped: callbacks and fork handlers can outlive a dlclose.
function(jitagent_link_in_process target version_script)
  jitagent_in_process(${target})
  target_link_options(${target} PRIVATE LINKER:--version-script=${version_script}
                      LINKER:--gc-sections LINKER:--as-needed LINKER:-z,nodelete
                      LINKER:-z,now LINKER:-z,relro LINKER:-z,noexecstack)
  if(NOT JITAGENT_SANITIZE)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc
                        LINKER:--exclude-libs,ALL LINKER:-z,defs)
  endif()
  if(JITAGENT_PORTABLE)
    target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cmake/portable/musl_compat.c)
    target_link_libraries(${target} PRIVATE pthread dl)
    # The toolchain's C++ runtime comes with megabytes of debug information.
    target_link_options(${target} PRIVATE LINKER:--strip-debug)
  endif()
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${version_script})
endfunction()
