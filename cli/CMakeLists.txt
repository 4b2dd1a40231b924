pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(JSON REQUIRED IMPORTED_TARGET json-c)

# The test harness ends its commands the way the launcher ends a job.
add_library(nearwire_process STATIC process.c)
nearwire_strict_warnings(nearwire_process)

add_executable(nearwire_cli
    command.c main.c program.c
    info.c json_text.c probe_cma.c report.c
    census.c ps.c
    mpirun.c open_mpi.c
    launch.c pmix_host.c relay.c run.c spawn.c supervisor.c)
set_target_properties(nearwire_cli PROPERTIES OUTPUT_NAME nearwire)
target_link_libraries(nearwire_cli PRIVATE
    nearwire_bench nearwire_bench_common nearwire_process nearwire_static
    PkgConfig::ELF PkgConfig::JSON PkgConfig::PMIX)
file(RELATIVE_PATH plugins_from_command
     ${CMAKE_RUNTIME_OUTPUT_DIRECTORY} ${PROJECT_BINARY_DIR}/${NEARWIRE_PLUGIN_DIR})
target_compile_definitions(nearwire_cli PRIVATE PLUGINS_FROM_COMMAND="${plugins_from_command}")
nearwire_strict_warnings(nearwire_cli)
