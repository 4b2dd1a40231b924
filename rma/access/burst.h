/* Bursts: an offer or a system call takes a round trip for each access to a local rank's private
 * memory. Commands take one for all that come before a flush, but need the target to poll. So where
 * NW_RULE_INDEPENDENCE is dropped, short accesses go by command in an active epoch. In a passive
 * one they do if the target seems about to poll: since the last flush it has taken an offer, or
 * waited for this rank. A flush that has had to wait for a target ends those for a while. */
#ifndef NW_RMA_ACCESS_BURST_H
#define NW_RMA_ACCESS_BURST_H

#include "rma/access/access.h"
#include "rma/access/path.h"

enum {
    NW_LONGEST_IN_BURST = 8 << 10
};

/* Whether the accesses to it that are under way are a burst, or would be. */
NW_INLINE bool nw_has_bursts(const nw_region_t *region, const nw_member_t *target)
{
    return region->has_bursts && !target->part.data && target->part.neighbour &&
           target->rank != region->rank;
}

/* It has taken an offer, or this rank has just made an access for it: two that make system calls
 * for each other would rarely find one polling. */
NW_INLINE void nw_burst_note_polling(const nw_region_t *region, nw_member_t *member)
{
    atomic_store_explicit(&member->polled_before, nw_region_next_flush(region),
                          memory_order_relaxed);
}

bool nw_is_about_to_poll(const nw_region_t *region, const nw_member_t *target);

/* For an access of that size. The caller checks its range. */
bool nw_joins_burst(const nw_region_t *region, const nw_member_t *target, size_t size);

/* What a list of ranges would take in a burst. Both are 0 if one is too long, or invalid. */
typedef struct nw_burst_plan {
    size_t commands;
    size_t size;
} nw_burst_plan_t;

nw_burst_plan_t nw_burst_plan(const nw_region_t *region, const nw_member_t *target,
                              const nw_win_range_t *ranges, size_t count);

/* Each range must be one that could join. They leave at once, as far as the ring has room, so that
 * a message does not overtake them. */
nw_result_t nw_burst_send(nw_region_t *region, nw_member_t *target, const nw_win_range_t *ranges,
                          size_t count, nw_access_t access);

/* Before an access that does not join: gives the burst a moment to complete, which is enough if the
 * target is polling. */
void nw_burst_settle(nw_region_t *region, nw_member_t *target);

/* As nw_origin_await, in a passive epoch. */
nw_result_t nw_burst_complete(nw_region_t *region, int first, int end, bool results_only);

#endif
