# The profiler of `nearwire try`. Launchers and shells load it too, so it is built as the preload is.
set(inputs ../generate.awk generate.awk ../calls.txt calls.txt)
add_custom_command(OUTPUT ${generated}/wrappers.c DEPENDS ${inputs} VERBATIM
    COMMAND ${AWK} -v part=wrappers.c -f ../generate.awk -f generate.awk ../calls.txt calls.txt
            > ${generated}/wrappers.c
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})

set_source_files_properties(${generated}/wrappers.c PROPERTIES COMPILE_OPTIONS -g1) # to save time

add_library(nearwire_profile MODULE
    ../loader/hide.c ../loader/lookup.c host.c servers.c tally.c ${generated}/wrappers.c)
add_dependencies(nearwire_profile preload_generated)
nearwire_strict_warnings(nearwire_profile)
target_compile_options(nearwire_profile PRIVATE -fno-sanitize=all -ftls-model=initial-exec)
target_link_options(nearwire_profile PRIVATE -fno-sanitize=all LINKER:--hash-style=both)
target_link_libraries(nearwire_profile PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(nearwire_profile PROPERTIES
    PREFIX ""
    OUTPUT_NAME nearwire-profile
    LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${NEARWIRE_NAME}/preload)
install(TARGETS nearwire_profile LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR}/${NEARWIRE_NAME}/preload)
