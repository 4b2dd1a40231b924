# What the plug-ins and the preload share. Like them, it uses only libnearwire's public API.
add_library(nearwire_mpi STATIC spare.c datatype.c datatype_builder.c rma_transfer.c
                                rma_copy.c rma_update.c)
nearwire_strict_warnings(nearwire_mpi)
if(CMAKE_C_COMPILER_ID STREQUAL GNU AND NOT NEARWIRE_SANITIZE)
    target_compile_options(nearwire_mpi PRIVATE -flto=auto -ffat-lto-objects)
endif()

# These include <mpi.h>, so each front end compiles them against its own.
set(sources buffers.c operation.c collective.c)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(NEARWIRE_MPI_SOURCES ${sources} PARENT_SCOPE)
