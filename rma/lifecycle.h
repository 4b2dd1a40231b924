/* Makes and frees regions, and tells them of a peer's end. */
#ifndef NW_RMA_LIFECYCLE_H
#define NW_RMA_LIFECYCLE_H

#include "rma/region/region.h"

typedef struct nw_region_options {
    nw_win_options_t memory;
    bool grows; /* see nw_region_t */
    bool wakes_target;
} nw_region_options_t;

/* Collective. `own` is the outcome of the caller's preparations: a failure fails all members. */
nw_result_t nw_region_create(nw_comm_t *comm, const nw_region_options_t *options, nw_result_t own,
                             nw_region_t **created);

/* Collective. After a member's death the memory stays until nw_finalize. */
nw_result_t nw_region_free(nw_region_t *region);

/* Without the other members. */
void nw_region_destroy(nw_region_t *region);

/* Needs the engine's lock. Marks the members whose peers have ended. */
void nw_region_note_ends(nw_region_t *region);

#endif
