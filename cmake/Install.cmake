# Every path in an installation is relative to another, so the whole of it can be moved.

include(CMakePackageConfigHelpers)
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/${NEARWIRE_NAME})
# CMake pads a path that installing will change with an empty entry, which means the working folder.
# The plug-ins keep theirs, so that a copy of one still finds the build tree's library.
set(fixed_rpath INSTALL_RPATH_USE_LINK_PATH ON BUILD_WITH_INSTALL_RPATH ON)

get_directory_property(plugins DIRECTORY openmpi BUILDSYSTEM_TARGETS)
foreach(plugin ${plugins})
    get_target_property(type ${plugin} TYPE)
    if(type MATCHES "^(MODULE|SHARED)_LIBRARY$")
        set_target_properties(${plugin} PROPERTIES
            INSTALL_RPATH "$ORIGIN/../.." INSTALL_RPATH_USE_LINK_PATH ON)
        install(TARGETS ${plugin} LIBRARY DESTINATION ${NEARWIRE_PLUGIN_DIR})
    endif()
endforeach()

install(TARGETS nearwire_preload LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR})
foreach(abi ${NEARWIRE_PRELOAD_ABIS})
    set_target_properties(preload_${abi} PROPERTIES INSTALL_RPATH "$ORIGIN/../.." ${fixed_rpath})
    install(TARGETS preload_${abi} LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/${NEARWIRE_NAME}/preload)
endforeach()

if(TARGET nearwire_cli)
    set_target_properties(nearwire_cli PROPERTIES ${fixed_rpath})
endif()

set_target_properties(nearwire PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS nearwire EXPORT nearwire)
install(DIRECTORY include/nearwire DESTINATION ${NEARWIRE_INCLUDE_DIR})

# Another version of GCC would refuse the archive for its link-time code, so that is taken out.
set(archive ${PROJECT_BINARY_DIR}/lib${NEARWIRE_NAME}.a)
add_custom_command(OUTPUT ${archive} DEPENDS nearwire_static VERBATIM
    COMMAND ${CMAKE_OBJCOPY} --strip-debug --remove-section=.gnu.lto_*
            --remove-section=.gnu.debuglto_* $<TARGET_FILE:nearwire_static> ${archive})
add_custom_target(nearwire_archive ALL DEPENDS ${archive})
install(FILES ${archive} TYPE LIB)

install(EXPORT nearwire NAMESPACE nearwire:: FILE ${NEARWIRE_NAME}-config.cmake
        DESTINATION ${package_dir})
set(version_file ${PROJECT_BINARY_DIR}/${NEARWIRE_NAME}-config-version.cmake)
write_basic_package_version_file(${version_file} COMPATIBILITY SameMinorVersion)
install(FILES ${version_file} DESTINATION ${package_dir})

# Flags, not Requires.private, which would make every user install those libraries' headers.
string(JOIN " " private_libs ${HWLOC_LDFLAGS} ${pmix_run_path} ${URING_LDFLAGS})
cmake_path(ABSOLUTE_PATH NEARWIRE_INCLUDE_DIR BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX}
           OUTPUT_VARIABLE includedir)
file(RELATIVE_PATH includedir_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${includedir})
configure_file(cmake/nearwire.pc.in ${NEARWIRE_NAME}.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/${NEARWIRE_NAME}.pc
        DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATADIR}/doc/${NEARWIRE_NAME} RENAME copyright)
