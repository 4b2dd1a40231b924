/* Sends commands, and waits for them to be carried out. */
#ifndef NW_RMA_ORIGIN_H
#define NW_RMA_ORIGIN_H

#include "rma/channel.h"

/* These need the job's lock. */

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

/* Stores to a signal in the target's control block, which `own` names by this rank's. */
nw_result_t nw_origin_write_signal(nw_win_t *win, nw_member_t *target, const nw_signal_t *own,
                                   uint64_t value);

/* These take it. */

/* Writes a command, and waits if too many are under way. */
nw_result_t nw_origin_send(nw_win_t *win, nw_member_t *target, nw_command_t *command,
                           const void *payload, void *answer);

nw_result_t nw_origin_send_signal(nw_win_t *win, nw_member_t *target, const nw_signal_t *own,
                                  uint64_t value);

/* Waits for the commands to members [first, end): until they have been carried out, or with
 * `is_local` only until those that ask for data have it. */
nw_result_t nw_origin_await(nw_win_t *win, int first, int end, bool is_local);

NW_INLINE size_t nw_signal_offset(const nw_win_t *win, const nw_signal_t *own)
{
    return (uintptr_t)own - (uintptr_t)win->control;
}

NW_INLINE void nw_signal_store(nw_control_t *control, size_t offset, uint64_t value)
{
    /* Pairs with the acquire of whoever waits for it: the writer's accesses come first. */
    atomic_store_explicit((nw_signal_t *)(void *)((char *)control + offset), value,
                          memory_order_release);
}

NW_INLINE nw_result_t nw_signal(nw_win_t *win, nw_member_t *target, const nw_signal_t *own,
                                uint64_t value)
{
    if (NW_UNLIKELY(!target->control))
        return nw_origin_send_signal(win, target, own, value);
    nw_signal_store(target->control, nw_signal_offset(win, own), value);
    nw_member_nudge(target);
    return NW_OK;
}

/* A signal that one member is to raise. */
typedef struct nw_expectation {
    const nw_signal_t *signal;
    uint64_t value;
    nw_member_t *writer;
    const nw_signal_t *refusal; /* optional: raised after the last value that will ever come */
} nw_expectation_t;

NW_INLINE bool nw_expectation_is_met(const nw_expectation_t *expectation)
{
    return atomic_load_explicit(expectation->signal, memory_order_acquire) >= expectation->value;
}

static inline bool nw_expectation_is_over(void *context)
{
    const nw_expectation_t *expectation = context;
    return nw_expectation_is_met(expectation) || nw_member_is_gone(expectation->writer) ||
           (expectation->refusal && *expectation->refusal != 0);
}

/* Returns false if the writer has gone, or refused, without raising it. */
NW_INLINE bool nw_expect(nw_expectation_t expectation, const char *call)
{
    if (NW_UNLIKELY(!atomic_load_explicit(&expectation.writer->is_expected, memory_order_relaxed)))
        nw_member_expect(expectation.writer);
    nw_label_t label;
    nw_label_push(&label, call);
    nw_label_set_peer(&label, expectation.writer->peer->rank);
    nw_job_watch(nw_expectation_is_over, &expectation);
    nw_label_pop(&label);
    return nw_expectation_is_met(&expectation);
}

NW_INLINE nw_result_t nw_origin_settle(nw_win_t *win, int first, int end, bool is_local)
{
    /* Pairs with the release when a member stops being busy: the replies' data is stored. */
    if (NW_LIKELY(atomic_load_explicit(&win->busy_members, memory_order_acquire) == 0))
        return NW_OK;
    return nw_origin_await(win, first, end, is_local);
}

#endif
