/* Checks a collective's arguments, as far as one rank can. */
#ifndef NW_COLL_CHECK_H
#define NW_COLL_CHECK_H

#include <nearwire/coll.h>

nw_result_t nw_collective_check(const nw_comm_t *comm, const nw_collective_t *call);

#endif
