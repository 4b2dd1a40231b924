/* A route for each peer. The job's own ranks are peers 0 to size - 1, and ranks of other jobs
 * follow as they become known. Routes never move, and last until the job is left. */
#ifndef NW_JOB_ROUTE_H
#define NW_JOB_ROUTE_H

#include "btl/btl.h"
#include "sm_btl/sm.h"

#define NW_ROUTE_NAME_MAX 320

typedef struct nw_route {
    _Atomic(struct nw_route *) next;
    int number;                     /* of the peer */
    const char *job;                /* NULL for this job */
    int rank;                       /* in that job */
    nw_btl_endpoint_t *endpoint;    /* NULL if no transport reaches the peer */
    char *obstacle;                 /* why not, if there was memory to say */
    nw_sm_neighbour_t neighbour;    /* zero unless the peer shares memory with this rank */
    nw_location_t location;         /* the same as seen from every rank that reaches it */
    bool is_crowded;                /* its node has more ranks than CPUs; likewise */
    _Atomic(nw_peer_state_t) state; /* as the progress thread has found it */
    bool is_dying;                  /* the progress thread's own note */
    bool is_disconnected;
} nw_route_t;

/* Needs no lock. */
#define NW_FOR_EACH_ROUTE(route) \
    for (nw_route_t * (route) = nw_engine.first_route; (route); (route) = (route)->next)

/* Adding takes two steps under the lock, between which the caller fills in the endpoint. A route
 * that is not added after all is simply freed. NULL stands for NW_ERR_NO_MEMORY. */
nw_route_t *nw_route_create(const char *job, int rank);
void nw_route_add(nw_route_t *route);

void nw_routes_close(void);

/* "rank 3", or "rank 3 of job 17". Returns `text`. */
const char *nw_route_name(const nw_route_t *route, char text[NW_ROUTE_NAME_MAX]);

#endif
