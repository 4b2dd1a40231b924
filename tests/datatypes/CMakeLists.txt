# The datatype compiler against the host's MPI_Pack. The program builds with any MPI.
add_executable(datatype_compiler compiler.c random_type.c ${PROJECT_SOURCE_DIR}/mpi/contents.c)
target_link_libraries(datatype_compiler PRIVATE mpi_fixture nearwire_mpi nearwire)
set_target_properties(datatype_compiler PROPERTIES
    RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
add_dependencies(mpi_programs datatype_compiler)
