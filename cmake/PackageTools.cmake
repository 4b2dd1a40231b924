# Read by cpack, which without this tool would make a package that lacks its dependencies.

find_program(shlibdeps dpkg-shlibdeps)
if(CPACK_GENERATOR STREQUAL DEB AND NOT shlibdeps)
    message(FATAL_ERROR "A Debian package needs dpkg-shlibdeps: install dpkg-dev")
endif()
# cpack has no variable for the tool's options.
set(SHLIBDEPS_EXECUTABLE ${shlibdeps} -L${CPACK_NEARWIRE_OPTIONAL_LIBRARIES})
