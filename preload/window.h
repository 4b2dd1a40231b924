/* The windows that nearwire serves. The program holds the handle of a stand-in: a window of the
 * host's of the same flavor, but of this rank alone, which no access reaches. That has the name,
 * the hints, the attributes and the error handler. */
#ifndef NW_PRELOAD_WINDOW_H
#define NW_PRELOAD_WINDOW_H

#include "base/list.h"
#include "preload/comm.h"

/* The access epoch, as a host of MPICH's family checks it. Locks are counted apart. */
typedef enum nw_epoch {
    NW_EPOCH_NONE,
    NW_EPOCH_AFTER_FENCE, /* until the first access, any other may begin instead */
    NW_EPOCH_OPEN,        /* any may; under a host that does not check, it stays so */
    NW_EPOCH_IN_FENCE,
    NW_EPOCH_STARTED,
} nw_epoch_t;

/* What a rank has asked for. */
typedef struct nw_window_part {
    MPI_Aint size;
    MPI_Aint unit;
    size_t start;     /* the offset of its first byte in nearwire's window */
    bool has_no_base; /* so displacements are addresses */
    bool allows_gaps;
    bool needs_host;
} nw_window_part_t;

typedef struct nw_served_window {
    nw_win_t *inner;
    int size;
    int flavor;
    _Atomic(nw_epoch_t) epoch;
    atomic_int locks;
    bool is_mapped;    /* all of it, so every access is over when it returns */
    bool has_gaps;     /* it is shared, and all ranks allow them */
    bool has_stand_in; /* always, once it is served */
    bool exposes_all_memory;
    bool has_bursts;
    atomic_bool is_active; /* the last epoch was a fence's or a start's */
    bool checks_epochs;
    bool is_posted;
    bool has_started_targets; /* whether the latest start named any */
    bool has_handler;         /* the program has set one */
    atomic_uint requests;     /* spaces out the progress that they make */
    MPI_Win handle;
    void *base;
    void *stand_in_base; /* of an allocated one: a byte of the host's */
    MPI_Group group;
    nw_served_comm_t *comm; /* held, for its requests */
    nw_list_t link;         /* unless it is allocated */
    nw_window_part_t parts[];
} nw_served_window_t;

/* A lookup in a map takes a third of a short access, and a lock if there are threads. So a window
 * gets the shortcut that its handle hashes to, and goes in the map only if that is taken. */
typedef struct nw_window_shortcut {
    _Atomic(MPI_Win) handle; /* releases `window` */
    _Atomic(nw_served_window_t *) window;
} nw_window_shortcut_t;

enum {
    NW_WINDOW_SHORTCUT_BITS = 8
};

#pragma GCC visibility push(hidden)
extern nw_window_shortcut_t nw_window_shortcuts[1 << NW_WINDOW_SHORTCUT_BITS];
#pragma GCC visibility pop

NW_INLINE nw_window_shortcut_t *nw_window_shortcut(MPI_Win handle)
{
    return &nw_window_shortcuts[nw_handle_hash(handle) >> (64 - NW_WINDOW_SHORTCUT_BITS)];
}

/* Its handle leads to it between these two. The first returns false for lack of memory. */
bool nw_window_file(nw_served_window_t *window);
void nw_window_unfile(const nw_served_window_t *window);

/* For a handle that the host has just given out. Another thread may have freed a window that had
 * it, and be about to unfile that. */
void nw_window_await_handle(MPI_Win handle);

nw_served_window_t *nw_window_look_up(MPI_Win handle);

/* NULL for one that is left to the host. */
NW_INLINE nw_served_window_t *nw_served_window(MPI_Win handle)
{
    const nw_window_shortcut_t *const shortcut = nw_window_shortcut(handle);
    return NW_LIKELY(atomic_load_explicit(&shortcut->handle, memory_order_acquire) == handle)
               ? atomic_load_explicit(&shortcut->window, memory_order_relaxed)
               : nw_window_look_up(handle);
}

NW_INLINE bool nw_window_is_allocated(const nw_served_window_t *window)
{
    return window->flavor == MPI_WIN_FLAVOR_ALLOCATE || window->flavor == MPI_WIN_FLAVOR_SHARED;
}

/* Where a part of an allocated window lies in this process, as the host would give it. */
void *nw_window_base(const nw_served_window_t *window, int rank);

/* Calls its error handler. Returns `error`. */
NW_COLD int nw_window_raise(const nw_served_window_t *window, int error);

NW_COLD int nw_window_conclude_failure(const nw_served_window_t *window, nw_result_t result);

/* What a call returns for a result of nearwire's. */
NW_INLINE int nw_window_conclude(const nw_served_window_t *window, nw_result_t result)
{
    return NW_LIKELY(result == NW_OK) ? MPI_SUCCESS : nw_window_conclude_failure(window, result);
}

/* What a call returns for a rank that is not a member. */
NW_COLD int nw_window_conclude_no_member(const nw_served_window_t *window, int rank);

NW_INLINE bool nw_window_has_rank(const nw_served_window_t *window, int rank)
{
    return NW_LIKELY((unsigned)rank < (unsigned)window->size);
}

int nw_serve_attach(const nw_served_window_t *window, void *base, MPI_Aint size);
int nw_serve_detach(const nw_served_window_t *window, const void *base);
int nw_serve_window_group(const nw_served_window_t *window, MPI_Group *group);

/* `unit` has `unit_size` bytes. */
int nw_serve_shared_query(const nw_served_window_t *window, int rank, MPI_Aint *size, void *unit,
                          size_t unit_size, void *base);

#endif
