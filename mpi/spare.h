/* Memory that serves one message: a long datatype's arrays, or a buffered send's copy. malloc would
 * return it to the kernel, and fresh pages cost more than the message does. So freed blocks are
 * kept, up to 32 MiB. */
#ifndef NW_MPI_SPARE_H
#define NW_MPI_SPARE_H

#include <stddef.h>

/* As malloc and free, with which they may be mixed. */
void *nw_mpi_take_memory(size_t size);
void nw_mpi_give_back_memory(void *memory);

/* Keeps this much beyond the usual limit, from now on. */
void nw_mpi_keep_more_memory(size_t size);

#endif
