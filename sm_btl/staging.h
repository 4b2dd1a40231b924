/* Lends pieces of this rank's staging area to receivers.
 *
 * Pieces are handed out in address order, round and round, stepping over those still on loan. Each
 * receiver returns its loans in order, by counting them in shared memory; the counts are read only
 * when room runs short. A receiver may hold half as much as is free, so those that stay away leave
 * room for the others. All of this bookkeeping is private to the sender. */
#ifndef NW_SM_BTL_STAGING_H
#define NW_SM_BTL_STAGING_H

#include "base/list.h"
#include "sm_btl/segment.h"

typedef struct nw_sm_borrower {
    nw_list_t link; /* among those with loans */
    const _Atomic(uint32_t) *returned;
    uint32_t lent;
    uint32_t taken_back;
    uint32_t units;
    uint16_t oldest;
    uint16_t newest;
    bool has_spare; /* its oldest loan is the pair's spare node */
} nw_sm_borrower_t;

typedef struct nw_sm_staging {
    nw_list_t borrowers;
    uint32_t free_units;
    uint32_t cursor;
    unsigned char is_lent[NW_SM_STAGING_UNITS];
    struct {
        uint16_t units;
        uint16_t next;            /* the same borrower's next loan */
    } loans[NW_SM_STAGING_UNITS]; /* by their first unit */
} nw_sm_staging_t;

void nw_sm_staging_init(nw_sm_staging_t *staging);
void nw_sm_borrower_init(nw_sm_borrower_t *borrower, _Atomic(uint32_t) *returned);

/* Lends up to `size` bytes at *offset and returns how many: all, or at least a unit, or none. */
size_t nw_sm_staging_lend(nw_sm_staging_t *staging, nw_sm_borrower_t *borrower, size_t size,
                          uint32_t *offset);

/* Has the next loan start half a page out of step with `source`. A processor takes a load for
 * dependent on a recent store to the same place in another page, which slows a copy by a fifth. */
void nw_sm_staging_stagger(nw_sm_staging_t *staging, uintptr_t source);

/* After a refusal: if this borrower holds nothing, waiting for it would bring no room. */
static inline bool nw_sm_borrower_is_starved(const nw_sm_borrower_t *borrower)
{
    return borrower->lent == borrower->taken_back;
}

/* Records that a starved borrower gets the pair's spare node. */
void nw_sm_staging_lend_spare(nw_sm_staging_t *staging, nw_sm_borrower_t *borrower);

/* Takes back all that a receiver held when it ended. */
void nw_sm_staging_write_off(nw_sm_staging_t *staging, nw_sm_borrower_t *borrower);

#endif
