# The test harness ends its commands the way the launcher ends a job.
add_library(nearwire_process STATIC process.c)
nearwire_strict_warnings(nearwire_process)

add_executable(nearwire_cli
    command.c main.c program.c text.c
    info.c json_text.c probe_cma.c survey.c
    bench.c
    census.c census_json.c census_text.c diagnosis.c diagnosis_text.c ps.c
    exec.c host_mpi.c open_mpi.c preload.c
    try.c try_environment.c try_figures.c try_input.c try_json.c try_run.c try_text.c
    launch.c pmix_guards.c pmix_host.c relay.c run.c spawn.c supervisor.c)
set_target_properties(nearwire_cli PROPERTIES OUTPUT_NAME ${NEARWIRE_NAME})
target_link_libraries(nearwire_cli PRIVATE
    nearwire_bench nearwire_bench_common nearwire_process nearwire_static
    PkgConfig::ELF PkgConfig::JSON PkgConfig::PMIX ${CMAKE_DL_LIBS} m)
file(RELATIVE_PATH plugins_from_command
     ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${PROJECT_BINARY_DIR}/${NEARWIRE_PLUGIN_DIR})
file(RELATIVE_PATH preload_from_command
     ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/lib${NEARWIRE_NAME}-preload.so)
file(RELATIVE_PATH profiler_from_command ${CMAKE_RUNTIME_OUTPUT_DIRECTORY}
     ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/${NEARWIRE_NAME}/preload/nearwire-profile.so)
if(TARGET mca_pml_nearwire)
    file(REAL_PATH ${pkgcfg_lib_OPENMPI_mpi} plugins_libmpi)
endif()
target_compile_definitions(nearwire_cli PRIVATE PLUGINS_FROM_COMMAND="${plugins_from_command}"
    PRELOAD_FROM_COMMAND="${preload_from_command}" PLUGINS_LIBMPI="${plugins_libmpi}"
    PROFILER_FROM_COMMAND="${profiler_from_command}"
    IS_FOR_OPEN_MPI_5=$<VERSION_GREATER_EQUAL:${OPENMPI_VERSION},5>)
add_dependencies(nearwire_cli nearwire_preload nearwire_profile)
nearwire_strict_warnings(nearwire_cli)

# The man pages are what the command says of itself, so it has to run here.
if(NOT CMAKE_CROSSCOMPILING AND NOT NEARWIRE_SANITIZE)
    set(pages ${PROJECT_BINARY_DIR}/man1)
    set(settings ${PROJECT_SOURCE_DIR}/docs/settings.md)
    add_custom_command(OUTPUT ${pages}/${NEARWIRE_NAME}.1
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man-pages $<TARGET_FILE:nearwire_cli> ${settings} ${pages}
        DEPENDS nearwire_cli man-pages ${settings} VERBATIM)
    add_custom_target(nearwire_man_pages ALL DEPENDS ${pages}/${NEARWIRE_NAME}.1)
    install(DIRECTORY ${pages} TYPE MAN)
endif()
install(FILES completion.bash
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${NEARWIRE_NAME})
install(TARGETS nearwire_cli)
