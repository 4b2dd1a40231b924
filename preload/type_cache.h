/* Programs make a type for one message and free it, in every step. So the last few that were freed
 * stay compiled, for the next with the same contents. */
#ifndef NW_PRELOAD_TYPE_CACHE_H
#define NW_PRELOAD_TYPE_CACHE_H

#include "mpi/contents.h"
#include "preload/host.h"

#include <nearwire/reduce.h>

/* A compiled type's `owner`. */
typedef struct nw_type_record {
    nw_mpi_type_t *type;
    _Atomic(MPI_Datatype) handle; /* MPI_DATATYPE_NULL once the program has freed it */
    atomic_int holders;           /* the handle, and requests */
    nw_type_t element;
    unsigned own_ops;           /* bits of the nw_op_t that nearwire's kernels do on `element` */
    unsigned update_ops;        /* the same in a window, where hosts take more */
    unsigned parts;             /* how many of `element` make one: 2 if it is complex */
    atomic_uint host_ops;       /* see op.c */
    nw_mpi_contents_t contents; /* with numbers only if it may be used again */
} nw_type_record_t;

static inline bool nw_type_is_named(const nw_type_record_t *record)
{
    return record->contents.envelope.combiner == MPI_COMBINER_NAMED;
}

/* A record with one holder, compiled or from the cache. NULL if it cannot be compiled. */
nw_type_record_t *nw_type_cache_take(MPI_Datatype handle);

/* Keeps or frees a record that has no holder left. */
void nw_type_cache_put(nw_type_record_t *record);

#endif
