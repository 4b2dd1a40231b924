/* MPI's synchronisation of windows. The assertions that are ignored would save nothing. */
#ifndef NW_PRELOAD_EPOCH_H
#define NW_PRELOAD_EPOCH_H

#include "preload/window.h"

/* Before an access. Returns false if the host would refuse it for lack of an epoch. */
NW_INLINE bool nw_window_admits_access(nw_served_window_t *window)
{
    const nw_epoch_t epoch = atomic_load_explicit(&window->epoch, memory_order_relaxed);
    if (epoch == NW_EPOCH_AFTER_FENCE)
        atomic_store_explicit(&window->epoch, NW_EPOCH_IN_FENCE, memory_order_relaxed);
    return epoch != NW_EPOCH_NONE || atomic_load_explicit(&window->locks, memory_order_relaxed) > 0;
}

int nw_serve_fence(nw_served_window_t *window, int assertion);

int nw_serve_post(nw_served_window_t *window, MPI_Group group);
int nw_serve_window_start(nw_served_window_t *window, MPI_Group group, int assertion);
int nw_serve_complete(nw_served_window_t *window);
int nw_serve_window_wait(nw_served_window_t *window);
int nw_serve_window_test(nw_served_window_t *window, int *is_done);

int nw_serve_lock(nw_served_window_t *window, int type, int rank, int assertion);
int nw_serve_unlock(nw_served_window_t *window, int rank);
int nw_serve_lock_all(nw_served_window_t *window, int assertion);
int nw_serve_unlock_all(nw_served_window_t *window);

/* `flush` is nw_win_flush or nw_win_flush_local. */
NW_INLINE int nw_serve_flush(const nw_served_window_t *window, int rank,
                             nw_result_t (*flush)(nw_win_t *win, int rank))
{
    return nw_window_has_rank(window, rank) ? nw_window_conclude(window, flush(window->inner, rank))
                                            : nw_window_conclude_no_member(window, rank);
}

#endif
