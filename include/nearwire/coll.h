/* Operations that all ranks of a communicator call, in the same order. */
#ifndef NEARWIRE_COLL_H
#define NEARWIRE_COLL_H

#include <nearwire/job.h>

/* Returns once every rank has called it, or with NW_ERR_PEER_GONE if one never can. */
NW_API nw_result_t nw_barrier(nw_comm_t *comm);

#endif
