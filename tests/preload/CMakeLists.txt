# The preload's suite, and for each host MPI a folder of programs. Only the target test_preload
# builds them: see `scripts/test preload`.
set(NEARWIRE_TEST_HOSTS "" CACHE STRING "Hosts besides the system's Open MPI, as scripts/mpis names them")
set(NEARWIRE_TEST_MPIS "" CACHE PATH "The folder in which scripts/mpis installed them")
set(hosts ${NEARWIRE_TEST_HOSTS} openmpi)
list(REMOVE_DUPLICATES hosts)

add_executable(test_preload suite.c)
target_link_libraries(test_preload PRIVATE harness)
set_target_properties(test_preload PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(test_preload nearwire_preload)

# Hundreds of files that spend their time in MPI.
add_compile_options(-Og -g1)
# GCC takes MPICH's MPI_STATUSES_IGNORE for an array with no room.
add_compile_options($<$<C_COMPILER_ID:GNU>:-Wno-stringop-overflow>)

set(tests ${PROJECT_SOURCE_DIR}/tests)
set(portable buffered collectives communicators datatypes failures habits modes reductions requests
    threads yielding)
file(GLOB beside_host_sources CONFIGURE_DEPENDS beside_host/*.c)
file(GLOB reference_sources CONFIGURE_DEPENDS ${tests}/mpi/reference/*.c)
file(GLOB window_sources CONFIGURE_DEPENDS ${tests}/mpi/windows/*.c)
get_target_property(player_sources player_code SOURCES)
list(TRANSFORM player_sources PREPEND ${tests}/differential/)

set(own_header_folder ${PROJECT_SOURCE_DIR}/preload/abi)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${own_header_folder}/constants.h)
file(STRINGS ${own_header_folder}/constants.h constants REGEX "^#define MPI_")
list(TRANSFORM constants REPLACE "^#define ([A-Z0-9_]+) .*" "SHOW(\\1)")
list(JOIN constants " " constants)
set_source_files_properties(constants.c PROPERTIES COMPILE_DEFINITIONS CONSTANTS=${constants})

# HOST_mpi has the host's header and library, and HOST_fixture what its programs share.
function(add_host_libraries host)
    add_library(${host}_mpi INTERFACE)
    if(host STREQUAL openmpi)
        target_link_libraries(${host}_mpi INTERFACE PkgConfig::TEST_MPI)
    else()
        set(prefix ${NEARWIRE_TEST_MPIS}/${host})
        target_include_directories(${host}_mpi SYSTEM INTERFACE ${prefix}/include)
        target_link_libraries(${host}_mpi INTERFACE ${prefix}/lib/libmpi.so)
    endif()
    add_library(${host}_fixture STATIC ${tests}/support/mpi_fixture.c)
    target_link_libraries(${host}_fixture PUBLIC cases m ${host}_mpi)
endfunction()

# add_output(HOST NAME): the target HOST_NAME becomes the file HOST/NAME.
function(add_output host name)
    set_target_properties(${host}_${name} PROPERTIES OUTPUT_NAME ${name} PREFIX ""
        RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${host}
        LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/${host})
    add_dependencies(test_preload ${host}_${name})
endfunction()

# add_program(HOST HEADER NAME SOURCE...): compiled once, with the header of the host HEADER, and
# linked for each host, since their libraries' names differ.
function(add_program host header name)
    set(objects ${header}_${name}_objects)
    if(NOT TARGET ${objects})
        add_library(${objects} OBJECT ${ARGN})
        target_link_libraries(${objects} PRIVATE ${header}_mpi)
    endif()
    add_executable(${host}_${name} $<TARGET_OBJECTS:${objects}>)
    target_link_libraries(${host}_${name} PRIVATE ${host}_fixture)
    add_output(${host} ${name})
endfunction()

function(add_loading_programs host abi)
    add_program(${host} ${abi} ring loading/ring.c)
    set(ring $<TARGET_OBJECTS:${abi}_ring_objects>)
    add_library(${host}_module MODULE ${ring})
    add_library(${host}_profiler SHARED loading/profiler.c)
    add_executable(${host}_ring_with_profiler ${ring} loading/profiler.c)
    add_executable(${host}_ring_needing_profiler ${ring})
    target_link_libraries(${host}_ring_needing_profiler PRIVATE ${host}_profiler)
    foreach(name module profiler ring_with_profiler ring_needing_profiler)
        target_link_libraries(${host}_${name} PRIVATE ${host}_fixture)
        add_output(${host} ${name})
    endforeach()
endfunction()

function(add_constants_programs host)
    add_program(${host} ${host} constants constants.c)
    add_program(${host} ${host} own_constants constants.c)
    set(abi MPICH)
    if(host MATCHES "^(openmpi|standard)")
        string(TOUPPER ${CMAKE_MATCH_1} abi)
    endif()
    target_compile_definitions(${host}_own_constants_objects PRIVATE NW_ABI_${abi})
    target_include_directories(${host}_own_constants_objects BEFORE PRIVATE ${own_header_folder})
endfunction()

foreach(host ${hosts})
    add_host_libraries(${host})
    set(abi ${host})
    if(host MATCHES "^(mpich|mvapich|impi)" AND mpich IN_LIST hosts)
        set(abi mpich)
    endif()
    foreach(name ${portable})
        add_program(${host} ${abi} ${name} ${tests}/mpi/${name}.c)
    endforeach()
    add_program(${host} ${abi} reference ${reference_sources})
    add_program(${host} ${abi} player ${player_sources})
    add_program(${host} ${abi} mistakes mistakes.c)
    add_program(${host} ${abi} windows ${window_sources})
    add_program(${host} ${abi} window_outcomes window_outcomes.c)
    add_program(${host} ${abi} nodes nodes.c)
    add_program(${host} ${host} beside_host ${beside_host_sources})
    add_loading_programs(${host} ${abi})
    add_constants_programs(${host})

    # One at a time, since most hosts spin.
    add_test(NAME preload_${host} COMMAND test_preload CONFIGURATIONS preload)
    set_tests_properties(preload_${host} PROPERTIES ENVIRONMENT HOST_MPI=${host} RUN_SERIAL ON
                         TIMEOUT 600)
endforeach()

add_executable(any_late loading/late.c)
add_output(any late)
