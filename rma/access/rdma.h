/* Large puts and gets that the network's adapters carry out, with no work by the target.
 *
 * A target pins its part when it is first asked for a key, as one extent. A region that has grown
 * since gets a further one. Dynamic regions have none, because a key could outlive its range. */
#ifndef NW_RMA_ACCESS_RDMA_H
#define NW_RMA_ACCESS_RDMA_H

#include "rma/access/path.h"

/* A wire format. */
typedef struct nw_extent {
    uint64_t offset; /* in the target's part */
    uint64_t size;   /* 0 if it cannot be pinned */
    uint64_t address;
    nw_rdma_key_t key;
} nw_extent_t;

/* Waits for the copy. Returns false if it has to go by commands. */
bool nw_rdma_access(nw_region_t *region, const nw_path_t *path, size_t offset, bool is_put,
                    void *data, size_t size);

/* These need the engine's lock. */

/* The extent of this rank's part that holds `offset`, for a peer that asks. */
nw_extent_t nw_extents_expose(nw_region_t *region, const nw_peer_t *peer, size_t offset);
void nw_extents_release(nw_region_t *region);

#endif
