# `cpack -G DEB`. dpkg-shlibdeps finds the libraries that the package needs.

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME ${NEARWIRE_NAME})
set(CPACK_PACKAGE_CONTACT "The nearwire authors" CACHE STRING "The package's maintainer")
string(CONCAT CPACK_PACKAGE_DESCRIPTION
    "A C library, a command, a preload for any MPI and Open MPI plug-ins that move\n"
    "the messages of a parallel job through shared memory, TCP or RDMA.")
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

# Only Open MPI loads the plug-ins, so its library is no dependency. PackageTools.cmake uses this.
set(CPACK_NEARWIRE_OPTIONAL_LIBRARIES ${control}/shlibs.local)
file(WRITE ${CPACK_NEARWIRE_OPTIONAL_LIBRARIES} "libmpi 40\n")
# These are loaded only on a node that has a device for them.
if(VERBS_FOUND)
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libibverbs1, ibverbs-providers")
endif()

include(CPack)
