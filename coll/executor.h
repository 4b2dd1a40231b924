/* Runs a checked call's schedule to its end, blocking or not. These take the engine's lock.
 *
 * An operation goes on until it needs a request that is not complete. A blocking call then waits
 * for that in the progress loop; a nonblocking one is resumed by its notification. */
#ifndef NW_COLL_EXECUTOR_H
#define NW_COLL_EXECUTOR_H

#include "coll/group.h"

#include <nearwire/coll.h>

/* `signature` may be NULL. */
nw_result_t nw_execute(nw_group_t *group, const nw_collective_t *call, int tag,
                       const nw_signature_t *signature);

/* Leaves *request, which must be NULL, alone if the call is over at once. */
nw_result_t nw_execute_nonblocking(nw_group_t *group, const nw_collective_t *call, int tag,
                                   nw_request_t **request);

/* Waits until the members on this node can find all that has been sent to them so far. */
nw_result_t nw_flush(nw_group_t *group);

/* As `nearwire ps` and error messages show it. */
const char *nw_kind_name(nw_coll_kind_t kind);

/* Whether no rank can finish before all have begun, unless blocks are empty. */
NW_INLINE bool nw_synchronizes(nw_coll_kind_t kind)
{
    return kind == NW_COLL_BARRIER || kind == NW_COLL_ALLGATHER || kind == NW_COLL_ALLTOALL ||
           kind == NW_COLL_ALLREDUCE || kind == NW_COLL_REDUCE_SCATTER;
}

#endif
