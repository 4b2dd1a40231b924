pkg_check_modules(ELF REQUIRED IMPORTED_TARGET libelf)

# The test harness ends its commands the way the launcher ends a job.
add_library(nearwire_process STATIC process.c)
nearwire_strict_warnings(nearwire_process)

add_executable(nearwire_cli
    command.c main.c program.c
    launch.c pmix_host.c relay.c run.c spawn.c supervisor.c)
set_target_properties(nearwire_cli PROPERTIES OUTPUT_NAME nearwire)
target_link_libraries(nearwire_cli PRIVATE
    nearwire_process nearwire_static PkgConfig::ELF PkgConfig::PMIX)
nearwire_strict_warnings(nearwire_cli)
