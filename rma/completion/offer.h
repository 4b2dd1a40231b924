/* Offers: a local target that is polling makes a small or scattered access to its private memory
 * far faster than cross-memory attach, which costs a system call for each range.
 *
 * But it may not be polling. So the origin sends the access as an offer, waits as long as the
 * system calls would take, and then withdraws it. Both ranks count a channel's offers. The target
 * to take one, and the origin to withdraw it, exchange its number into one shared word: the first
 * decides. Each offer gets a verdict, withdrawn or not, and no other is made before that. So a
 * target that computes finds at most one from each origin. */
#ifndef NW_RMA_COMPLETION_OFFER_H
#define NW_RMA_COMPLETION_OFFER_H

#include "rma/completion/channel.h"

/* A put is an update that replaces, and a get one that keeps. */
typedef struct nw_offer {
    const nw_win_range_t *ranges;
    size_t count; /* at most NW_MOST_OFFERED_RANGES */
    size_t size;  /* of them all */
    nw_update_t update;
    const void *operand;
    void *result; /* may be NULL */
} nw_offer_t;

/* Takes the engine's lock. Returns false if nothing has been done, or if the target has ended. */
bool nw_offer_make(const nw_region_t *region, nw_member_t *target, const nw_offer_t *offer);

/* These need it. */

/* At the target, for the offer that has arrived: whether it is now this rank's to carry out. The
 * region is NULL if it has been freed. */
bool nw_offer_claim(nw_channel_t *channel, const nw_region_t *region);

/* After room has been reserved for the data, which is sent only if the offer asks for it. */
void nw_offer_give_verdict(nw_channel_t *channel, bool is_taken, const void *earlier);

/* At the origin, for the verdict that is arriving: where its data goes, and that it is whole. */
void *nw_offer_sink(const nw_channel_t *channel);
void nw_offer_take_verdict(nw_channel_t *channel);

#endif
