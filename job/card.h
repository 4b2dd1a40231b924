/* What a rank's card says, and the route that follows from a peer's. Needs the engine's lock. */
#ifndef NW_JOB_CARD_H
#define NW_JOB_CARD_H

#include "job/route.h"
#include "rml_bcast/cards.h"

/* A rank whose start-up has failed writes that on its card, with nw_last_error(). */
void nw_card_write(nw_result_t start_up, nw_card_t *card);

/* Adds a route by the first transport that joins the two, or one that says why none does. Fails if
 * the card tells of a failure. */
nw_result_t nw_card_add_route(const char *job, int rank, const nw_card_t *card,
                              const nw_route_t **added);

#endif
