find_program(AWK awk REQUIRED)
set(generated ${CMAKE_CURRENT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
foreach(part calls.h stubs.c pmpi.h entries.c)
    add_custom_command(OUTPUT ${generated}/${part} DEPENDS calls.txt generate.awk VERBATIM
        COMMAND ${AWK} -v part=${part} -f generate.awk calls.txt > ${generated}/${part}
        WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
    list(APPEND parts ${generated}/${part})
endforeach()
add_custom_target(preload_generated DEPENDS ${parts})
include_directories(${CMAKE_CURRENT_BINARY_DIR})

# Launchers and shells load it too, so it brings no sanitizer. hide.c counts its symbols by DT_HASH.
add_library(nearwire_preload MODULE loader/hide.c loader/loader.c loader/lookup.c loader/sanitizer.c
                                    ${generated}/stubs.c)
add_dependencies(nearwire_preload preload_generated)
nearwire_strict_warnings(nearwire_preload)
target_compile_definitions(nearwire_preload PRIVATE NW_BACKEND_DIR="${NEARWIRE_NAME}/preload")
target_compile_options(nearwire_preload PRIVATE -fno-sanitize=all)
target_link_options(nearwire_preload PRIVATE -fno-sanitize=all LINKER:--hash-style=both)
target_link_libraries(nearwire_preload PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
set_target_properties(nearwire_preload PROPERTIES OUTPUT_NAME ${NEARWIRE_NAME}-preload)

# Bottom first: a file uses only those before it.
set(sources host.c mistakes.c handles.c progress.c context.c comm.c type_cache.c type.c op.c
            topology.c idle_array.c request.c wait.c send.c receive.c exchange.c partitioned.c coll.c adopt.c
            causes.c window.c window_aliases.c window_attributes.c window_lifecycle.c epoch.c
            custom_update.c access.c launcher.c view.c init.c)

# `nearwire ps` tells the calls apart by their entries, so equal ones must not be merged.
set_source_files_properties(${generated}/entries.c PROPERTIES
    COMPILE_OPTIONS $<$<C_COMPILER_ID:GNU>:-fno-ipa-icf>)

foreach(abi ${NEARWIRE_PRELOAD_ABIS})
    set(backend preload_${abi})
    string(TOUPPER ${abi} ABI)
    add_library(${backend} MODULE ${sources} ${generated}/entries.c ${NEARWIRE_MPI_SOURCES}
                                  ../mpi/contents.c ../mpi/devices.c ../mpi/result.c)
    add_dependencies(${backend} preload_generated)
    add_dependencies(nearwire_preload ${backend})
    nearwire_strict_warnings(${backend})
    target_compile_definitions(${backend} PRIVATE NW_ABI_${ABI})
    target_include_directories(${backend} PRIVATE abi)
    target_link_libraries(${backend} PRIVATE nearwire_mpi nearwire ${CMAKE_DL_LIBS})
    set_target_properties(${backend} PROPERTIES
        PREFIX ""
        OUTPUT_NAME ${abi}
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${NEARWIRE_NAME}/preload)
    if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT NEARWIRE_SANITIZE)
        set_target_properties(${backend} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
    endif()
endforeach()

add_subdirectory(profile)
