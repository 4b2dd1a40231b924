# Read by cpack, which without this tool would make a package that lacks its dependencies.

find_program(shlibdeps dpkg-shlibdeps)
if(CPACK_GENERATOR STREQUAL DEB AND NOT shlibdeps)
    message(FATAL_ERROR "A Debian package needs dpkg-shlibdeps: install dpkg-dev")
endif()
