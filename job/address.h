/* What a rank's address says, and the route that follows from a peer's. Needs the engine's lock. */
#ifndef NW_JOB_ADDRESS_H
#define NW_JOB_ADDRESS_H

#include "job/route.h"
#include "rml_bcast/rml.h"

/* A rank whose start-up has failed writes that in its address, with nw_last_error(). */
void nw_rank_address_pack(nw_result_t start_up, nw_rank_address_t *address);

/* Adds a route by the first transport that joins the two, or one that says why none does. Fails if
 * the address tells of a failure. */
nw_result_t nw_rank_address_add_route(const char *job, int rank, const nw_rank_address_t *address,
                                      const nw_route_t **added);

#endif
