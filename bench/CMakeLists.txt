add_library(nearwire_bench_common OBJECT common/floor.c common/payload.c common/quantile.c)
nearwire_strict_warnings(nearwire_bench_common)

# Plain MPI programs that know nothing of nearwire. They are not installed.
function(nearwire_add_mpi_benchmark name)
    add_executable(${name} ${ARGN})
    target_link_libraries(${name} PRIVATE nearwire_bench_common PkgConfig::BENCH_MPI Threads::Threads)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
    nearwire_strict_warnings(${name})
endfunction()

pkg_check_modules(BENCH_MPI IMPORTED_TARGET ompi-c)
if(BENCH_MPI_FOUND)
    nearwire_add_mpi_benchmark(mpi-pingpong mpi/pingpong.c)
    nearwire_add_mpi_benchmark(mpi-rows
        mpi/rows/collective.c mpi/rows/main.c mpi/rows/p2p.c mpi/rows/queues.c
        mpi/rows/resources.c mpi/rows/sampler.c mpi/rows/session.c
        mpi/grid/collective_calls.c mpi/grid/collectives.c mpi/grid/data.c mpi/grid/grid.c
        mpi/grid/messages.c mpi/grid/objects.c mpi/grid/waiting.c mpi/grid/windows.c)
endif()

# `nearwire bench`. The command links it as objects, so that a name that both define is an error.
add_library(nearwire_bench OBJECT
    node/run.c node/sizes.c node/progress.c
    node/backings.c node/cores.c node/own_job.c node/pair.c node/sweep.c
    node/report.c node/print_csv.c node/print_json.c node/print_svg.c node/print_text.c
    node/heat_map.c node/heat_scale.c node/plot.c node/svg.c)
target_link_libraries(nearwire_bench PRIVATE PkgConfig::JSON Threads::Threads m)
nearwire_strict_warnings(nearwire_bench)

# Counts what the collectives would do on a machine that is not there. It is not installed.
add_library(nearwire_count STATIC count/machine.c count/calls.c count/walk.c count/straight.c)
target_link_libraries(nearwire_count PUBLIC nearwire_static)
nearwire_strict_warnings(nearwire_count)
add_executable(coll-count count/main.c)
target_link_libraries(coll-count PRIVATE nearwire_count)
set_target_properties(coll-count PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
nearwire_strict_warnings(coll-count)
