#include "job/route.h"

#include "base/error.h"
#include "job/job.h"

#include <stdio.h>
#include <stdlib.h>

_Atomic(nw_route_t *) nw_first_route;

static nw_route_t *last;

nw_route_t *nw_route_create(const char *job, int rank)
{
    nw_route_t *route = nw_job.client->reserve_peer() == NW_OK ? calloc(1, sizeof *route) : NULL;
    if (!route) {
        nw_set_error("no memory for another peer");
        return NULL;
    }
    route->number = last ? last->number + 1 : 0;
    route->job = job;
    route->rank = rank;
    return route;
}

void nw_route_add(nw_route_t *route)
{
    nw_job.client->add_peer(route);
    *(last ? &last->next : &nw_first_route) = route;
    last = route;
}

void nw_routes_close(void)
{
    for (nw_route_t *route = NULL; (route = nw_first_route);) {
        nw_first_route = route->next;
        free(route->obstacle);
        free(route);
    }
    last = NULL;
}

const char *nw_route_name(const nw_route_t *route, char text[NW_ROUTE_NAME_MAX])
{
    snprintf(text, NW_ROUTE_NAME_MAX, "rank %d%s%s", route->rank, route->job ? " of job " : "",
             route->job ? route->job : "");
    return text;
}
