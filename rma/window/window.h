/* A window: MPI's epochs, on a region. */
#ifndef NW_RMA_WINDOW_WINDOW_H
#define NW_RMA_WINDOW_WINDOW_H

#include "rma/region/region.h"

/* This rank's epochs with one member. */
typedef struct nw_epochs {
    unsigned locks; /* that this rank has on it; more than 1 if they nest */
    bool is_started;
    bool is_posted;
    bool holds_lock; /* not all of those are unchecked */
    nw_lock_mode_t held_mode;
    uint64_t posts;
    uint64_t starts;
} nw_epochs_t;

struct nw_win {
    nw_region_t *region;
    int size;
    atomic_bool is_fenced; /* and so open to all members */
    bool is_all_locked;
    bool is_started;
    bool is_posted;
    unsigned relaxed; /* nw_win_rule_t bits */
    atomic_int locks; /* the sum of the members', unless epochs are relaxed */
    nw_list_t link;
    nw_epochs_t epochs[];
};

/* In two steps, so that the members can agree on a lack of memory before they make the region. */
nw_result_t nw_win_new(int size, nw_win_t **win);
void nw_win_open(nw_win_t *win, nw_region_t *region);

/* Leaves the region alone. NULL is ignored. */
void nw_win_delete(nw_win_t *win);

/* Each words an error. The last two also take a NULL window, and the last any rank. */
NW_COLD nw_result_t nw_win_refuse_null(void);
NW_COLD nw_result_t nw_win_refuse_rank(const nw_win_t *win, int rank);
NW_COLD nw_result_t nw_win_refuse_access(const nw_win_t *win, int rank);

NW_INLINE bool nw_win_has_rank(const nw_win_t *win, int rank)
{
    return win && (unsigned)rank < (unsigned)win->size;
}

NW_INLINE bool nw_win_enforces(const nw_win_t *win, nw_win_rule_t rule)
{
    return !(win->relaxed & rule);
}

NW_INLINE bool nw_win_is_fenced(const nw_win_t *win)
{
    return atomic_load_explicit(&win->is_fenced, memory_order_relaxed);
}

/* A window that needs no epochs stays open to all, as after a fence. */
NW_INLINE void nw_win_set_fenced(nw_win_t *win, bool is_fenced)
{
    atomic_store_explicit(&win->is_fenced, is_fenced || !nw_win_enforces(win, NW_RULE_EPOCHS),
                          memory_order_relaxed);
}

typedef enum nw_epoch_kind {
    NW_EPOCH_FENCE,
    NW_EPOCH_START,
    NW_EPOCH_PASSIVE, /* or none */
} nw_epoch_kind_t;

NW_INLINE void nw_win_begin_epoch(nw_win_t *win, nw_epoch_kind_t kind)
{
    nw_win_set_fenced(win, kind == NW_EPOCH_FENCE);
    atomic_store_explicit(&win->region->is_in_active_epoch, kind != NW_EPOCH_PASSIVE,
                          memory_order_relaxed);
}

/* Whether it is inside nw_win_start or a lock. */
NW_INLINE bool nw_win_has_chosen_targets(const nw_win_t *win)
{
    return win->is_started || atomic_load_explicit(&win->locks, memory_order_relaxed) > 0;
}

NW_INLINE bool nw_win_may_access(const nw_win_t *win, int rank)
{
    return NW_LIKELY(nw_win_has_rank(win, rank)) &&
           NW_LIKELY(nw_win_is_fenced(win) || win->epochs[rank].locks > 0 ||
                     win->epochs[rank].is_started);
}

#endif
