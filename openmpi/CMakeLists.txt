# The plug-ins are built against Open MPI's internal headers, which Debian's package carries.
pkg_check_modules(OPENMPI IMPORTED_TARGET GLOBAL ompi-c)
find_path(OPENMPI_INTERNAL_INCLUDE_DIR ompi/mca/pml/pml.h HINTS ${OPENMPI_INCLUDE_DIRS})
if(NOT OPENMPI_FOUND OR NOT OPENMPI_INTERNAL_INCLUDE_DIR)
    message(STATUS "No Open MPI with internal headers: the plug-ins are left out")
    return()
endif()

# nearwire_add_plugin(FRAMEWORK source...)
function(nearwire_add_plugin framework)
    set(plugin mca_${framework}_nearwire)
    add_library(${plugin} MODULE datatype.c op.c result.c ${ARGN})
    target_include_directories(${plugin} SYSTEM PRIVATE missing)
    target_link_libraries(${plugin} PRIVATE nearwire PkgConfig::OPENMPI)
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

nearwire_add_plugin(pml pml_component.c pml_receive.c pml_request.c pml_send.c pml_wait.c)
nearwire_add_plugin(osc osc_component.c osc_copy.c osc_epoch.c osc_request.c osc_transfer.c
                        osc_update.c)
nearwire_add_plugin(coll coll_calls.c coll_component.c)
nearwire_add_plugin(mpool mpool_component.c)
