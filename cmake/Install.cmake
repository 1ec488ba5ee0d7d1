# Install rules, the CMake package and the pkg-config file. The installed tree is relocatable.

include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/jitagent)
set(pkgconfig_dir ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

install(TARGETS opagent opagent_static EXPORT jitagent)
install(FILES include/libopagent.h include/opagent.h TYPE INCLUDE)
foreach(target jitagent_jvmti jitagent_clr jitagent)
  if(TARGET ${target})
    install(TARGETS ${target})
  endif()
endforeach()
if(PROJECT_IS_TOP_LEVEL)
  install(FILES README.md TYPE DOC COMPONENT doc)
  install(DIRECTORY docs TYPE DOC COMPONENT doc)
endif()

install(EXPORT jitagent NAMESPACE jitagent:: FILE jitagentTargets.cmake DESTINATION ${package_dir})
write_basic_package_version_file(jitagentConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/jitagentConfig.cmake ${PROJECT_BINARY_DIR}/jitagentConfigVersion.cmake
        DESTINATION ${package_dir})

# opagent.pc names its directories relative to its own.
cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE pc_prefix)
foreach(dir LIBDIR INCLUDEDIR)
  cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_${dir} BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
             OUTPUT_VARIABLE pc_${dir})
endforeach()
configure_file(cmake/opagent.pc.in opagent.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/opagent.pc DESTINATION ${pkgconfig_dir})
