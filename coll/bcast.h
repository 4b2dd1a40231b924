/* The broadcast, which is always by messages: its root waits only as a sender does, and only the
 * root's size counts. */
#ifndef NW_COLL_BCAST_H
#define NW_COLL_BCAST_H

#include "coll/relay.h"

typedef struct nw_bcast {
    const nw_layout_t *data;
    size_t size;  /* the root's, once this rank has heard of it */
    bool is_lost; /* this rank, or one on the way to it, had no room for all of the data */
} nw_bcast_t;

/* May be run on one circle after another, from a root that has had its turn in the last. */
void nw_relayed_bcast(const nw_circle_t *circle, int root, nw_bcast_t *bcast);

/* For a size that all ranks know. */
void nw_relayed_bcast_bytes(const nw_circle_t *circle, int root, void *data, size_t size);

#endif
