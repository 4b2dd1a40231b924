# Finds the internal headers that the plug-ins are built against: in the installation that
# pkg-config knows, or in NEARWIRE_OPENMPI_SOURCE. Sets openmpi_version and the target
# nearwire_openmpi_internals, or openmpi_obstacle.

if(NOT NEARWIRE_OPENMPI)
    set(openmpi_obstacle "NEARWIRE_OPENMPI is off")
    return()
endif()
pkg_check_modules(OPENMPI IMPORTED_TARGET GLOBAL ompi-c)

if(NEARWIRE_OPENMPI_SOURCE)
    set(tree ${NEARWIRE_OPENMPI_SOURCE})
    if(NOT EXISTS ${tree}/ompi/mca/pml/pml.h OR NOT EXISTS ${tree}/opal/include/opal_config.h)
        message(FATAL_ERROR "NEARWIRE_OPENMPI_SOURCE: ${tree} is not an Open MPI source tree in "
                            "which ./configure has run")
    elseif(NOT OPENMPI_FOUND)
        message(FATAL_ERROR "NEARWIRE_OPENMPI_SOURCE also needs the installed Open MPI: add the "
                            "folder of its ompi-c.pc to PKG_CONFIG_PATH")
    endif()
    set(folders ${tree} ${tree}/opal/include ${tree}/orte/include ${tree}/ompi/include)
    # Version 4 has an hwloc and a libevent of its own, which must not hide those that it was
    # configured with instead.
    file(READ ${tree}/opal/include/opal_config.h configuration)
    if(configuration MATCHES "opal/mca/hwloc/hwloc[0-9]+")
        list(APPEND folders ${tree}/${CMAKE_MATCH_0}/hwloc/include)
    endif()
    if(configuration MATCHES "opal/mca/event/libevent[0-9]+")
        list(APPEND folders ${tree}/${CMAKE_MATCH_0}/libevent ${tree}/${CMAKE_MATCH_0}/libevent/include)
    endif()
else()
    find_path(openmpi_headers ompi/mca/pml/pml.h NO_DEFAULT_PATH NO_CACHE
              PATHS ${OPENMPI_INCLUDE_DIRS} ${OPENMPI_INCLUDEDIR} PATH_SUFFIXES openmpi)
    set(folders ${openmpi_headers})
endif()

if(NOT OPENMPI_FOUND)
    set(openmpi_obstacle "pkg-config finds no ompi-c")
elseif(NOT OPENMPI_VERSION MATCHES "^(4\\.1|5\\.0)\\.")
    set(openmpi_obstacle "Open MPI ${OPENMPI_VERSION} is neither 4.1 nor 5.0")
elseif(NOT folders)
    set(openmpi_obstacle
        "Open MPI ${OPENMPI_VERSION} has no internal headers; set NEARWIRE_OPENMPI_SOURCE")
else()
    set(openmpi_version "Open MPI ${OPENMPI_VERSION}")
    add_library(nearwire_openmpi_internals INTERFACE)
    target_include_directories(nearwire_openmpi_internals SYSTEM INTERFACE
        ${folders} ${PMIX_INCLUDE_DIRS} ${HWLOC_INCLUDE_DIRS} ${PROJECT_SOURCE_DIR}/openmpi/missing)
    target_link_libraries(nearwire_openmpi_internals INTERFACE PkgConfig::OPENMPI)
endif()
