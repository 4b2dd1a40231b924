/* The collectives over messages. Roots are ranks of the circle, and failures go to its relay. */
#ifndef NW_COLL_RELAYED_H
#define NW_COLL_RELAYED_H

#include "coll/call.h"
#include "coll/relay.h"
#include "coll/tree.h"

/* relayed.c */
void nw_relayed_barrier(const nw_circle_t *circle);
void nw_relayed_allgather(const nw_circle_t *circle, const nw_call_t *call);
void nw_relayed_alltoall(const nw_circle_t *circle, const nw_call_t *call);
/* Each rank holds its own slice of the buffer, and gets the others. */
void nw_relayed_spread(const nw_circle_t *circle, char *buffer, nw_slices_t slices);
/* The same, where `holder` has them all. */
void nw_relayed_spread_from(const nw_circle_t *circle, int holder, char *buffer,
                            nw_slices_t slices);

/* relayed_reduce.c. Each needs two ranks or more, and has an order of operands of its own, which
 * does not depend on the root. */

/* For large arrays: each rank reduces one slice. */
void nw_relayed_reduce_slices(const nw_circle_t *circle, const nw_call_t *call);
/* For small ones, in the fewest rounds. */
void nw_relayed_reduce_pairs(const nw_circle_t *circle, const nw_call_t *call);
/* For small ones, in the order of nw_on_board_reduce. */
void nw_relayed_reduce_tree(const nw_circle_t *circle, const nw_tree_t *tree,
                            const nw_call_t *call);

#endif
