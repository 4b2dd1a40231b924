/* Sends commands, and waits for them to be carried out. */
#ifndef NW_RMA_ORIGIN_H
#define NW_RMA_ORIGIN_H

#include "rma/channel.h"

/* These need the engine's lock. */

/* Adds the window and the origin to a command, and writes it. `answer` gets the reply's data. */
nw_result_t nw_origin_write(nw_win_t *win, nw_member_t *target, nw_command_t *command,
                            const void *payload, void *answer);

/* For the reply that is arriving: where its data goes, and that it has come whole. */
void *nw_origin_sink(const nw_channel_t *channel);
void nw_origin_take_reply(const nw_channel_t *channel);

/* Fails all questions to a peer that has gone. */
void nw_origin_abandon(nw_channel_t *channel);

/* Has the replies for a window that is being freed dropped. */
void nw_origin_forget(nw_channel_t *channel, const nw_win_t *win);

/* These take it. */

/* Writes a command, and waits if too many are under way. */
nw_result_t nw_origin_send(nw_win_t *win, nw_member_t *target, nw_command_t *command,
                           const void *payload, void *answer);

/* Waits for the commands to members [first, end): until they have been carried out, or with
 * `results_only` only until those that ask for data have it. */
nw_result_t nw_origin_await(nw_win_t *win, int first, int end, bool results_only);

NW_INLINE nw_result_t nw_origin_settle(nw_win_t *win, int first, int end, bool results_only)
{
    /* Pairs with the release when a member stops being busy: the replies' data is stored. */
    if (NW_LIKELY(atomic_load_explicit(&win->busy_members, memory_order_acquire) == 0))
        return NW_OK;
    return nw_origin_await(win, first, end, results_only);
}

#endif
