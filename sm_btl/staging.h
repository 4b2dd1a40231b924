/* Allocates fragments from this rank's staging area, under a per-peer quota.
 *
 * Allocation is circular next fit. Each receiver releases its fragments in order, by counting them
 * in shared memory; the counts are read only when room runs short. A receiver may hold half as much
 * as is free, so one that does not poll cannot starve the others. All of this bookkeeping is
 * private to the sender. */
#ifndef NW_SM_BTL_STAGING_H
#define NW_SM_BTL_STAGING_H

#include "base/list.h"
#include "sm_btl/segment.h"

typedef struct nw_sm_quota {
    nw_list_t link; /* among those with fragments */
    const _Atomic(uint32_t) *released;
    uint32_t allocated;
    uint32_t reclaimed;
    uint32_t units;
    uint16_t oldest;
    uint16_t newest;
    bool has_spare; /* its oldest fragment is the pair's spare node */
} nw_sm_quota_t;

typedef struct nw_sm_staging {
    nw_list_t quotas;
    uint32_t free_units;
    uint32_t cursor;
    uint32_t short_lap; /* if not 0, the cursor tries to go back to 0 after this many units */
    uint32_t lap_start;
    unsigned char is_allocated[NW_SM_STAGING_UNITS];
    struct {
        uint16_t units;
        uint16_t next;                /* the same peer's next fragment */
    } fragments[NW_SM_STAGING_UNITS]; /* by their first unit */
} nw_sm_staging_t;

void nw_sm_staging_init(nw_sm_staging_t *staging);
void nw_sm_quota_init(nw_sm_quota_t *quota, _Atomic(uint32_t) *released);

/* Allocates up to `size` bytes at *offset and returns how many: all, at least a unit, or none. */
size_t nw_sm_staging_alloc(nw_sm_staging_t *staging, nw_sm_quota_t *quota, size_t size,
                           uint32_t *offset);

/* For a few KiB: all of them, if that takes no search. */
bool nw_sm_staging_alloc_small(nw_sm_staging_t *staging, nw_sm_quota_t *quota, size_t size,
                               uint32_t *offset);

/* Whether fragments of that many bytes in all could be allocated, one after the other. */
bool nw_sm_staging_has_room(nw_sm_staging_t *staging, const nw_sm_quota_t *quota, size_t size);

/* Starts the next fragment half a page out of step with `source`, to avoid 4K aliasing between the
 * copy's loads and stores, which slows it by a fifth. */
void nw_sm_staging_stagger(nw_sm_staging_t *staging, uintptr_t source);

/* After a failed allocation: if this peer holds no fragment, waiting for it would free nothing. */
static inline bool nw_sm_quota_is_starved(const nw_sm_quota_t *quota)
{
    return quota->allocated == quota->reclaimed;
}

/* Records that a starved peer gets the pair's spare node. */
void nw_sm_staging_alloc_spare(nw_sm_staging_t *staging, nw_sm_quota_t *quota);

/* Reclaims all fragments of a peer that has ended. */
void nw_sm_staging_reclaim_all(nw_sm_staging_t *staging, nw_sm_quota_t *quota);

#endif
