/* The program's datatypes. Each is compiled when it is first used, and kept until it is freed. */
#ifndef NW_PRELOAD_TYPE_H
#define NW_PRELOAD_TYPE_H

#include "preload/handles.h"
#include "preload/type_cache.h"

#pragma GCC visibility push(hidden)
/* The commonest, which need no lock. Like the others, they map to a compiled type. */
extern nw_handle_map_t nw_common_types;
#pragma GCC visibility pop

nw_result_t nw_types_open(void);
void nw_types_close(void);

const nw_mpi_type_t *nw_find_other_type(MPI_Datatype handle);

/* NULL for any other. */
NW_INLINE const nw_mpi_type_t *nw_find_common_type(MPI_Datatype handle)
{
    return nw_handle_entry(&nw_common_types, handle)->record;
}

/* NULL for one that the host would refuse in a message. */
NW_INLINE const nw_mpi_type_t *nw_find_type(MPI_Datatype handle)
{
    const nw_mpi_type_t *const type = nw_handle_peek(&nw_common_types, handle);
    return NW_LIKELY(type) ? type : nw_find_other_type(handle);
}

#endif
