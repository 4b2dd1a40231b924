# Every path in an installation is relative to another, so the whole of it can be moved.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/nearwire)

get_directory_property(plugins DIRECTORY openmpi BUILDSYSTEM_TARGETS)
foreach(plugin ${plugins})
    get_target_property(type ${plugin} TYPE)
    if(type MATCHES "^(MODULE|SHARED)_LIBRARY$")
        set_target_properties(${plugin} PROPERTIES
            INSTALL_RPATH "$ORIGIN/../.." INSTALL_RPATH_USE_LINK_PATH ON)
        install(TARGETS ${plugin} LIBRARY DESTINATION ${NEARWIRE_PLUGIN_DIR})
    endif()
endforeach()

set_target_properties(nearwire nearwire_cli PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS nearwire EXPORT nearwire)
install(TARGETS nearwire_static nearwire_cli)
install(DIRECTORY include/nearwire TYPE INCLUDE)

install(EXPORT nearwire NAMESPACE nearwire:: FILE nearwire-config.cmake DESTINATION ${package_dir})
write_basic_package_version_file(nearwire-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/nearwire-config-version.cmake DESTINATION ${package_dir})

file(RELATIVE_PATH includedir_from_libdir
     ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/nearwire.pc.in nearwire.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/nearwire.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
