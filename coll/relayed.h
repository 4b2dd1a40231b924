/* The collectives over messages, which work for any group of two or more. */
#ifndef NW_COLL_RELAYED_H
#define NW_COLL_RELAYED_H

#include "coll/call.h"

#include <nearwire/job.h>

nw_result_t nw_relayed_barrier(nw_comm_t *comm);
nw_result_t nw_relayed_bcast(nw_comm_t *comm, const nw_call_t *call);
nw_result_t nw_relayed_reduce_slices(nw_comm_t *comm, const nw_call_t *call);
nw_result_t nw_relayed_allgather(nw_comm_t *comm, const nw_call_t *call);
nw_result_t nw_relayed_alltoall(nw_comm_t *comm, const nw_call_t *call);

#endif
