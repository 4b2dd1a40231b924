# Every collective of MPI against a plain reference: one program, beside those of the folder above.
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(mpi_reference ${sources})
set_target_properties(mpi_reference PROPERTIES OUTPUT_NAME reference)
target_link_libraries(mpi_reference PRIVATE mpi_fixture)
add_dependencies(mpi_programs mpi_reference)
