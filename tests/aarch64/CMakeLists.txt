# A project of its own, for `scripts/test aarch64`: the main one needs Open MPI, PMIx and hwloc.
cmake_minimum_required(VERSION 3.22)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
project(nearwire_aarch64 LANGUAGES C)
enable_testing()

cmake_path(SET root NORMALIZE ${PROJECT_SOURCE_DIR}/../..)
include(${root}/cmake/Compiler.cmake)
include_directories(${root} ${root}/include)

# Everything that needs no outside library must compile, though only a part of it is run.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${root}/base/*.c ${root}/fifo/*.c ${root}/shmem/*.c
     ${root}/sm_btl/*.c ${root}/job/*.c ${root}/p2p/*.c)
list(FILTER sources EXCLUDE REGEX "/base/(topology|version)\\.c$")
add_library(layers STATIC ${sources} ${root}/cli/process.c)
target_compile_options(layers PRIVATE -fopenmp-simd)
nearwire_strict_warnings(layers)

add_library(harness OBJECT ${root}/tests/support/harness.c ${root}/tests/support/sandbox.c
            ${root}/tests/support/shell.c)
target_compile_definitions(harness PRIVATE
    BUILD_DIR="${PROJECT_BINARY_DIR}" SOURCE_DIR="${root}" COMMAND_DIR="${PROJECT_BINARY_DIR}"
    PLUGIN_DIR="" COMPILER="${CMAKE_C_COMPILER}" SANITIZE="" EMULATOR_SCRIPT_SUFFIX=".sh")
target_include_directories(harness SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/packages/usr/include)
target_link_directories(harness PUBLIC ${PROJECT_BINARY_DIR}/packages/usr/lib/aarch64-linux-gnu)
target_link_libraries(harness PUBLIC layers check_pic subunit seccomp m -static)

foreach(name copy fifo shmem)
    add_executable(test_${name} ${root}/tests/test_${name}.c)
    target_link_libraries(test_${name} PRIVATE harness)
    set(program $<TARGET_FILE:test_${name}>)
    file(GENERATE OUTPUT ${program}.sh CONTENT "#!/bin/sh\nexec qemu-aarch64 '${program}' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    add_test(NAME ${name} COMMAND ${program}.sh)
    set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT CK_EXCLUDE_TAGS=seccomp)
endforeach()
