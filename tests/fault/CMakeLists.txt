# The same cases make two programs named fault_scenes: one here on the C API, one in ../mpi.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_library(fault_traffic OBJECT traffic.c ${PROJECT_SOURCE_DIR}/bench/common/payload.c)
add_library(fault_bodies OBJECT load.c main.c process.c)
add_library(fault_native OBJECT native.c)
add_library(fault_launch OBJECT death.c launch.c)

add_executable(fault_scenes)
target_link_libraries(fault_scenes PRIVATE fault_native fault_bodies fault_traffic nearwire)
target_link_libraries(mpi_fault_scenes PRIVATE fault_bodies fault_traffic)

list(FILTER suites INCLUDE REGEX "/test_(fault_[a-z_]+|cli_ps|nodes|tcp|coll)\\.c$")
foreach(source ${suites})
    cmake_path(GET source STEM program)
    target_link_libraries(${program} PRIVATE fault_launch fault_native fault_traffic)
    add_dependencies(${program} fault_scenes mpi_fault_scenes)
endforeach()
