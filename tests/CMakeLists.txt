nearwire_require(CHECK check check)
nearwire_require(SECCOMP libseccomp libseccomp-dev)
nearwire_require(TEST_MPI ompi-c libopenmpi-dev)

add_compile_options(-Wall -Wextra)

# These need no Check, so programs that other launchers start can use them too.
add_library(cases STATIC support/pattern.c support/cases.c)
target_link_libraries(cases PUBLIC Threads::Threads)
add_library(mpi_fixture STATIC support/mpi_fixture.c)
target_link_libraries(mpi_fixture PUBLIC cases m PkgConfig::TEST_MPI)
add_library(traffic STATIC support/shaped.c model/plan.c model/round.c)
target_link_libraries(traffic PUBLIC cases)
add_subdirectory(conformance)
add_subdirectory(one_sided)
add_subdirectory(collectives)
add_subdirectory(differential)

add_library(harness OBJECT support/harness.c support/hpcc.c support/sandbox.c support/shell.c support/stats.c)
add_dependencies(harness nearwire_cli)
target_link_libraries(harness
    PUBLIC nearwire_process nearwire_static PkgConfig::CHECK Threads::Threads
    PRIVATE PkgConfig::SECCOMP)
target_compile_definitions(harness PRIVATE
    BUILD_DIR="${PROJECT_BINARY_DIR}"
    SOURCE_DIR="${PROJECT_SOURCE_DIR}"
    COMMAND_DIR="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}"
    PLUGIN_DIR="${NEARWIRE_PLUGIN_DIR}"
    COMPILER="${CMAKE_C_COMPILER}"
    SANITIZE="${NEARWIRE_SANITIZE}")

if(NEARWIRE_SANITIZE MATCHES address)
    add_library(keep_loaded MODULE support/keep_loaded.c)
    add_dependencies(harness keep_loaded)
    execute_process(COMMAND ${CMAKE_C_COMPILER} -print-file-name=libasan.so
                    OUTPUT_VARIABLE asan_runtime OUTPUT_STRIP_TRAILING_WHITESPACE)
    configure_file(support/sanitized_rank.in sanitized_rank.in @ONLY)
    file(GENERATE OUTPUT sanitized_rank INPUT ${CMAKE_CURRENT_BINARY_DIR}/sanitized_rank.in)
    target_compile_definitions(harness PRIVATE
        SANITIZED_RANK="${CMAKE_CURRENT_BINARY_DIR}/sanitized_rank")
endif()

# Each test_NAME.c is a Check program, and the CTest entry NAME.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
file(GLOB suites CONFIGURE_DEPENDS test_*.c)
if(NOT VERBS_FOUND)
    list(FILTER suites EXCLUDE REGEX "/test_infiniband\\.c$")
endif()
foreach(source ${suites})
    cmake_path(GET source STEM program)
    string(REGEX REPLACE "^test_" "" name ${program})
    add_executable(${program} ${source})
    target_link_libraries(${program} PRIVATE harness traffic)
    add_test(NAME ${name} COMMAND ${program})
    set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endforeach()
target_sources(test_cli_ps PRIVATE
    ../cli/census.c ../cli/census_text.c ../cli/diagnosis.c ../cli/diagnosis_text.c)
add_dependencies(test_differential player planted_player)
target_sources(test_cli_try PRIVATE
    ../cli/json_text.c ../cli/text.c ../cli/try_figures.c ../cli/try_json.c ../cli/try_text.c)
target_link_libraries(test_cli_try PRIVATE PkgConfig::JSON m)
target_link_libraries(test_schedules PRIVATE nearwire_count)
add_dependencies(test_schedules coll-count)
target_compile_definitions(test_mpi PRIVATE
    HAS_MPI_SESSIONS=$<VERSION_GREATER_EQUAL:${TEST_MPI_VERSION},5>)
target_compile_definitions(test_host PRIVATE
    IS_OPEN_MPI_5=$<VERSION_GREATER_EQUAL:${TEST_MPI_VERSION},5>)

# Each mpi/NAME.c, and each folder there, is a plain Open MPI program that knows nothing of nearwire.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/mpi)
add_custom_target(mpi_programs)
file(GLOB mpi_programs CONFIGURE_DEPENDS mpi/*)
foreach(program ${mpi_programs})
    cmake_path(GET program STEM name)
    file(GLOB sources CONFIGURE_DEPENDS mpi/${name}.c mpi/${name}/*.c)
    add_executable(mpi_${name} ${sources})
    set_target_properties(mpi_${name} PROPERTIES OUTPUT_NAME ${name})
    target_link_libraries(mpi_${name} PRIVATE mpi_fixture)
    add_dependencies(mpi_programs mpi_${name})
endforeach()

add_dependencies(test_cli_try mpi_profiled)

add_subdirectory(datatypes)
add_subdirectory(fault)
add_subdirectory(verbs)
add_subdirectory(preload EXCLUDE_FROM_ALL)

if(NEARWIRE_RELACY)
    add_subdirectory(relacy)
endif()
