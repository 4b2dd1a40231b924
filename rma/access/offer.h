/* Offers: a local target that is polling reaches its private memory faster than cross-memory attach
 * does, which costs a system call for each range and pins each page. Some long accesses to mapped
 * memory gain too: see mapped.h.
 *
 * But it may not be polling. So the origin offers an access piece by piece, with the data in its
 * shared area, and waits only as long as the system calls would take. Then it withdraws the rest.
 *
 * A pair numbers its offers, and one word in the target's control block counts those that are
 * decided. The target claims an offer by raising the count by one to its number, so it takes them
 * in order. The origin withdraws all by storing its last number, and learns how many were claimed.
 * The target ignores what it cannot carry out at once, or is too busy for. It writes to the area
 * only after a claim, and signals when it is done. One that stalls in between holds up the origin,
 * unless that is only reading. */
#ifndef NW_RMA_ACCESS_OFFER_H
#define NW_RMA_ACCESS_OFFER_H

#include "rma/access/access.h"
#include "rma/region/region.h"

enum {
    NW_MOST_OFFERED_RANGES = 256,
    /* From this size, a put or get of one range gains only if its target has nothing else to do. */
    NW_LONG_OFFERED_COPY = 8 << 10,

    NW_OFFER_IS_COPY = 1 << 0,
    NW_OFFER_FETCHES = 1 << 1,
    NW_OFFER_IS_LIST = 1 << 2,
    NW_OFFER_IS_INLINE = 1 << 3, /* a word at most, whose result goes with the signal */
    NW_OFFER_IS_FAR = 1 << 4,    /* as the origin has measured; only in a long get */
    NW_OFFER_IS_MAPPED = 1 << 5, /* the origin can do it by loads and stores */
};

/* The payload of NW_AM_OFFER. */
typedef struct nw_offer {
    union {
        uint64_t offset;
        uint64_t count; /* of the ranges in a list */
    };
    nw_update_t update;
    uint32_t size;
    uint16_t flags;
    uint16_t room; /* the first unit in the area: there the list, the operand and the result */
    char operand[2 * sizeof(uint64_t)];
} nw_offer_t;

_Static_assert(sizeof(nw_offer_t) <= NW_BTL_SHORT_MAX, "an offer is one cache line");

static inline bool nw_offer_is_long_get(const nw_offer_t *offer)
{
    const unsigned get = NW_OFFER_IS_COPY | NW_OFFER_FETCHES;
    return (offer->flags & get) == get && offer->size >= NW_LONG_OFFERED_COPY;
}

static inline size_t nw_offer_operand_start(const nw_offer_t *offer)
{
    return offer->flags & NW_OFFER_IS_LIST
               ? nw_round_up(offer->count * sizeof(nw_win_range_t), NW_CACHE_LINE)
               : 0;
}

static inline size_t nw_offer_result_start(const nw_offer_t *offer)
{
    return nw_offer_operand_start(offer) +
           nw_round_up(nw_operand_size(offer->update, offer->size), NW_CACHE_LINE);
}

/* Takes the engine's lock. Returns how many of the first bytes the target has accessed. */
size_t nw_offer_access(const nw_region_t *region, nw_member_t *target, const nw_win_range_t *ranges,
                       size_t count, const nw_access_t *access);

/* Before the region is freed: waits for a target that has stalled in a get, which holds room. */
void nw_offers_finish(const nw_region_t *region, nw_member_t *target);

#endif
