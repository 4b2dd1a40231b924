/* Completion: sends commands, and counts their replies until they have been carried out. */
#ifndef NW_RMA_COMPLETION_ORIGIN_H
#define NW_RMA_COMPLETION_ORIGIN_H

#include "rma/completion/channel.h"

/* These need the engine's lock. */

/* Adds the region and the origin to a command, and writes it. `answer` gets the reply's data. */
nw_result_t nw_origin_write(nw_region_t *region, nw_member_t *target, nw_command_t *command,
                            const void *payload, void *answer);

/* For the reply that is arriving: where its data goes, and that it has come whole. */
void *nw_origin_sink(const nw_channel_t *channel);
void nw_origin_take_reply(const nw_channel_t *channel);

/* Fails all pending commands to a peer that has ended. */
void nw_origin_abandon(nw_channel_t *channel);

/* Has the replies for a region that is being freed dropped. */
void nw_origin_forget(nw_channel_t *channel, const nw_region_t *region);

/* These take it. */

/* Writes a command, and waits if too many are under way. */
nw_result_t nw_origin_send(nw_region_t *region, nw_member_t *target, nw_command_t *command,
                           const void *payload, void *answer);

/* Waits for the commands to members [first, end): until they have been carried out, or with
 * `results_only` only until those that ask for data have it. */
nw_result_t nw_origin_await(nw_region_t *region, int first, int end, bool results_only);

/* Whether a command that is under way may touch that range. */
bool nw_origin_may_touch(const nw_member_t *target, size_t offset, size_t size);

/* Asks for what a flush would wait for. Returns how many replies will then have come. */
uint64_t nw_origin_hurry(nw_region_t *region, nw_member_t *target);

/* As nw_win_notify. */
nw_result_t nw_origin_notify(nw_region_t *region, int rank, nw_notify_fn *notify, void *context);

NW_INLINE bool nw_origin_is_idle(const nw_region_t *region)
{
    /* Pairs with the release when a member stops being busy: the replies' data is stored. */
    return atomic_load_explicit(&region->busy_members, memory_order_acquire) == 0;
}

NW_INLINE nw_result_t nw_origin_complete(nw_region_t *region, int first, int end, bool results_only)
{
    return NW_LIKELY(nw_origin_is_idle(region)) ? NW_OK
                                                : nw_origin_await(region, first, end, results_only);
}

#endif
