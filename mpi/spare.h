/* Memory for the datatype compiler's long arrays. Programs make long types for a single message,
 * and fresh pages cost more than compiling does. So a few blocks are kept, 8 MiB at most. */
#ifndef NW_MPI_SPARE_H
#define NW_MPI_SPARE_H

#include <stddef.h>

/* As malloc and free, with which they may be mixed. */
void *nw_mpi_take_memory(size_t size);
void nw_mpi_give_back_memory(void *memory);

#endif
