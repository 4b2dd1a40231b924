# `cpack -G DEB`. dpkg-shlibdeps finds the libraries that the package needs.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME ${NEARWIRE_NAME})
set(CPACK_PACKAGE_CONTACT "The nearwire authors" CACHE STRING "The package's maintainer")
string(CONCAT CPACK_PACKAGE_DESCRIPTION
    "A C library, a command and Open MPI plug-ins that move the messages of a\n"
    "parallel job through shared memory, TCP or RDMA.")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_PROJECT_CONFIG_FILE ${CMAKE_CURRENT_LIST_DIR}/PackageTools.cmake)

# CPack could write these, but would warn of each plug-in that it has no soname.
set(control ${PROJECT_BINARY_DIR}/debian)
file(WRITE ${control}/shlibs
     "lib${NEARWIRE_NAME} ${PROJECT_VERSION_MAJOR} ${NEARWIRE_NAME} (= ${PROJECT_VERSION})\n")
file(WRITE ${control}/triggers "activate-noawait ldconfig\n")
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${control}/shlibs ${control}/triggers)

# The plug-ins serve one series of Open MPI, which the name of its library does not tell.
if(TARGET mca_pml_nearwire AND OPENMPI_VERSION MATCHES "^([0-9]+)\\.([0-9]+)")
    math(EXPR next_minor "${CMAKE_MATCH_2} + 1")
    set(CPACK_DEBIAN_PACKAGE_DEPENDS
        "openmpi-bin (>= ${OPENMPI_VERSION}), openmpi-bin (<< ${CMAKE_MATCH_1}.${next_minor}~)")
endif()
# These are loaded only on a node that has a device for them.
if(VERBS_FOUND)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libibverbs1, ibverbs-providers")
endif()

include(CPack)
