#include "job/route.h"

#include "base/error.h"
#include "job/engine.h"

#include <stdio.h>
#include <stdlib.h>

/* The table doubles whenever its size is one less than a power of two. */
static bool make_room(void)
{
    const size_t count = (size_t)nw_engine.route_count;
    nw_route_t **routes = count & (count + 1)
                              ? nw_engine.routes
                              : reallocarray(nw_engine.routes, 2 * count + 1, sizeof(nw_route_t *));
    if (routes)
        nw_engine.routes = routes;
    return routes != NULL;
}

nw_route_t *nw_route_create(const char *job, int rank)
{
    nw_route_t *route = make_room() ? calloc(1, nw_engine.handlers->peer_size) : NULL;
    if (!route) {
        nw_set_error("no memory for another peer");
        return NULL;
    }
    route->number = nw_engine.route_count;
    route->job = job;
    route->rank = rank;
    return route;
}

void nw_route_add(nw_route_t *route)
{
    nw_engine.handlers->peer_added(route);
    nw_engine.routes[nw_engine.route_count++] = route;
    *(route->number > 0 ? &nw_engine.routes[route->number - 1]->next : &nw_engine.first_route) =
        route;
}

void nw_routes_close(void)
{
    for (nw_route_t *route = NULL; (route = nw_engine.first_route); free(route)) {
        nw_engine.first_route = route->next;
        free(route->obstacle);
    }
    free(nw_engine.routes);
    nw_engine.routes = NULL;
    nw_engine.route_count = 0;
}

const char *nw_route_name(const nw_route_t *route, char text[NW_ROUTE_NAME_MAX])
{
    snprintf(text, NW_ROUTE_NAME_MAX, "rank %d%s%s", route->rank, route->job ? " of job " : "",
             route->job ? route->job : "");
    return text;
}
