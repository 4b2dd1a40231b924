# Built and run only by `scripts/test relacy`. See checker.h.
enable_language(CXX)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

set(checked base/fence.c base/futex.c base/lock.c fifo/mpsc.c fifo/spsc.c rma/region/update_lock.c
            sm_btl/migrating.c sm_btl/receive.c sm_btl/send.c sm_btl/staging.c)
list(TRANSFORM checked PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(relacy_checked OBJECT EXCLUDE_FROM_ALL ${checked} cells.c lock.c migrating.c
            queues.c transport.c update_lock.c)
target_compile_options(relacy_checked PRIVATE -O1 -fsanitize=thread
                       -include ${CMAKE_CURRENT_SOURCE_DIR}/redirect.h)

# Relacy switches stacks with longjmp, which the fortified C library forbids.
set_source_files_properties(checker.cpp PROPERTIES
    COMPILE_OPTIONS "-O2;-g0;-U_FORTIFY_SOURCE;-fno-access-control")

# The library supplies what is not checked, such as nw_sm_open.
add_executable(test_relacy EXCLUDE_FROM_ALL checker.cpp hooks.c suite.c)
target_link_libraries(test_relacy PRIVATE relacy_checked harness)
foreach(case even_scenarios odd_scenarios weakened)
    add_test(NAME relacy_${case} COMMAND test_relacy CONFIGURATIONS relacy)
    set_tests_properties(relacy_${case} PROPERTIES TIMEOUT 600 ENVIRONMENT CK_RUN_CASE=${case})
endforeach()
