include(${PROJECT_SOURCE_DIR}/cmake/OpenMPI.cmake)
nearwire_report("Open MPI plug-ins" "${openmpi_version}" "${openmpi_obstacle}")
if(openmpi_obstacle)
    return()
endif()

# nearwire_add_plugin(FRAMEWORK source...)
function(nearwire_add_plugin framework)
    set(plugin mca_${framework}_nearwire)
    add_library(${plugin} MODULE release.c ${ARGN})
    target_compile_definitions(${plugin} PRIVATE NW_PLUGIN="${framework}" NW_PLUGIN_${framework})
    target_link_libraries(${plugin} PRIVATE nearwire_mpi nearwire nearwire_openmpi_internals)
    nearwire_strict_warnings(${plugin})
    if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64)
        target_compile_options(${plugin} PRIVATE -mcx16) # for Open MPI's inline free lists
    endif()
    set_target_properties(${plugin} PROPERTIES
        PREFIX ""
        C_EXTENSIONS ON
        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${NEARWIRE_PLUGIN_DIR})
    if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT NEARWIRE_SANITIZE)
        set_target_properties(${plugin} PROPERTIES INTERPROCEDURAL_OPTIMIZATION ON)
    endif()
endfunction()

nearwire_add_plugin(allocator allocator_component.c causes.c ../mpi/devices.c parameters.c ../mpi/result.c)
nearwire_add_plugin(pml pml_component.c pml_receive.c pml_request.c pml_send.c pml_wait.c
                        comm.c datatype.c parameters.c ../mpi/result.c view.c)
nearwire_add_plugin(osc osc_component.c osc_copy.c osc_epoch.c osc_request.c
                        osc_kernels.c osc_update.c datatype.c op.c ../mpi/result.c)
nearwire_add_plugin(coll coll_calls.c coll_component.c coll_objects.c coll_request.c
                         ${NEARWIRE_MPI_SOURCES}
                         comm.c datatype.c op.c ../mpi/result.c view.c)
nearwire_add_plugin(mpool mpool_component.c)
add_dependencies(mca_pml_nearwire mca_allocator_nearwire)
