/* Raises the signals in the members' control blocks, and waits for them. The caller names another
 * member's signal by `own`, the one at the same place in its own block. */
#ifndef NW_RMA_SIGNALS_H
#define NW_RMA_SIGNALS_H

#include "rma/departure.h"

/* Raise it by command. The first needs the engine's lock, and the second takes it. */
nw_result_t nw_signal_write(nw_win_t *win, nw_member_t *target, const nw_signal_t *own,
                            uint64_t value);
nw_result_t nw_signal_send(nw_win_t *win, nw_member_t *target, const nw_signal_t *own,
                           uint64_t value);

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

NW_INLINE nw_result_t nw_signal_raise(nw_win_t *win, nw_member_t *target, const nw_signal_t *own,
                                      uint64_t value)
{
    if (NW_UNLIKELY(!target->control))
        return nw_signal_send(win, target, own, value);
    nw_signal_store(target->control, nw_signal_offset(win, own), value);
    nw_member_nudge(target);
    return NW_OK;
}

/* A signal that one member is to raise. */
typedef struct nw_awaited_signal {
    const nw_signal_t *signal;
    uint64_t value;
    nw_member_t *writer;
    const nw_signal_t *refusal; /* optional: raised after the last value that will ever come */
} nw_awaited_signal_t;

NW_INLINE bool nw_signal_is_raised(const nw_awaited_signal_t *awaited)
{
    return atomic_load_explicit(awaited->signal, memory_order_acquire) >= awaited->value;
}

static inline bool nw_signal_is_decided(void *context)
{
    const nw_awaited_signal_t *awaited = context;
    return nw_signal_is_raised(awaited) || nw_member_is_gone(awaited->writer) ||
           (awaited->refusal && *awaited->refusal != 0);
}

/* Returns false if the writer has gone, or refused, without raising it. */
NW_INLINE bool nw_signal_await(nw_awaited_signal_t awaited, const char *call)
{
    if (NW_UNLIKELY(!atomic_load_explicit(&awaited.writer->is_expected, memory_order_relaxed)))
        nw_member_expect(awaited.writer);
    nw_progress_watch(call, awaited.writer->peer->number, nw_signal_is_decided, &awaited);
    return nw_signal_is_raised(&awaited);
}

#endif
