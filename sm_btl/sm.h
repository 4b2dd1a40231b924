/* The transport between the ranks of one node, a rank and itself included. */
#ifndef NW_SM_BTL_SM_H
#define NW_SM_BTL_SM_H

#include "base/crowd.h"
#include "base/location.h"
#include "btl/btl.h"
#include "fifo/doorbell.h"
#include "rml_bcast/team.h"

#include <nearwire/shmem.h>

#define NW_SM_COLL_AREA_SIZE (1280 << 10)

/* What the layers above need to reach a rank without frames. */
typedef struct nw_sm_neighbour {
    void *coll_area; /* zeroed pages in its part, reserved for shared-memory collectives */
    nw_doorbell_t *doorbell;
    bool needs_full_fence; /* the node is crowded, so that its ranks sleep often */
} nw_sm_neighbour_t;

typedef struct nw_sm_options {
    const nw_settings_t *settings;
    const nw_am_table_t *am;
    const char *job;
    bool keeps_ptracer; /* Yama has one exception a process, and the host may have set it */
} nw_sm_options_t;

/* Collective over the node. */
nw_result_t nw_sm_open(nw_team_t *node, const nw_sm_options_t *options, nw_btl_t **btl);

/* In private memory, for a rank that shares none: it reaches only itself, as member 0. */
nw_result_t nw_sm_open_alone(int rank, const nw_sm_options_t *options, nw_btl_t **btl);

/* To the node's member `index`. */
nw_btl_endpoint_t *nw_sm_endpoint(nw_btl_t *btl, int index);
nw_sm_neighbour_t nw_sm_neighbour(nw_btl_t *btl, int index);
nw_location_t nw_sm_location(nw_btl_t *btl, int index);

nw_location_t nw_sm_own_location(nw_btl_t *btl);
bool nw_sm_has_neighbours(nw_btl_t *btl);

/* The same on all ranks of the node. See nw_bindings_are_crowded. */
bool nw_sm_is_crowded(nw_btl_t *btl);
nw_crowd_t nw_sm_crowd(nw_btl_t *btl);

/* On a crowded node: whether staged bytes stay in cache until their receiver's turn comes, if each
 * rank sends `exchanged` bytes at once. */
bool nw_sm_crowd_fits_cache(nw_btl_t *btl, size_t exchanged);

/* Exports a segment for peers to map, until it is withdrawn. Returns its slot, or -1 if there is no
 * room. These two need no lock, but must not overlap each other. */
int nw_sm_export(nw_btl_t *btl, const nw_segment_t *segment);
void nw_sm_withdraw(nw_btl_t *btl, int slot);

/* For the progress thread: unmaps what peers have withdrawn. Only the second needs the lock. */
bool nw_sm_has_stale_mappings(nw_btl_t *btl);
void nw_sm_drop_stale_mappings(nw_btl_t *btl);

/* The doorbell that this rank sleeps on. */
nw_doorbell_t *nw_sm_doorbell(nw_btl_t *btl);

/* NW_BACKING_COUNT for a rank that is alone. */
nw_backing_t nw_sm_backing(nw_btl_t *btl);

/* A random number that the ranks of one node and job have in common. */
uint64_t nw_sm_id(nw_btl_t *btl);

/* Whether a poll would find no frame. */
bool nw_sm_is_quiet(nw_btl_t *btl);

/* Whether the peer is known to have taken every frame that was sent to it. */
bool nw_sm_is_drained(nw_btl_endpoint_t *endpoint);

/* Whether that many bytes for the peer fit into the buffers at hand, or into those that were so
 * since the last call: see migrating.h. */
bool nw_sm_count_on_buffers(nw_btl_endpoint_t *endpoint, size_t size);

/* Whether they fit into the staging area now. */
bool nw_sm_has_room_for(nw_btl_endpoint_t *endpoint, size_t size);

/* Takes over the peer's measurement, since a rank that sends no frames has none of its own. */
void nw_sm_adopt_distance(nw_btl_endpoint_t *endpoint, bool is_far);

/* Copies to shared memory, in the way that suits that reader. */
void nw_sm_copy_for(nw_btl_endpoint_t *reader, void *to, void *from, size_t size);

#endif
