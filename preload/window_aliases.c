#include "preload/window_aliases.h"

/* The windows of the program's own memory. */
static struct {
    pthread_mutex_t mutex;
    nw_list_t windows;
} exposed = {PTHREAD_MUTEX_INITIALIZER, NW_LIST_INIT(exposed.windows)};

static bool may_share_memory(const nw_served_window_t *a, const nw_served_window_t *b)
{
    const uintptr_t distance = (uintptr_t)b->base - (uintptr_t)a->base;
    return a->flavor == MPI_WIN_FLAVOR_DYNAMIC || b->flavor == MPI_WIN_FLAVOR_DYNAMIC ||
           distance < (size_t)a->parts[a->comm->rank].size ||
           -distance < (size_t)b->parts[b->comm->rank].size;
}

void nw_aliases_add(nw_served_window_t *window)
{
    nw_guard(&exposed.mutex);
    NW_LIST_FOR_EACH(link, &exposed.windows) {
        const nw_served_window_t *const other = NW_CONTAINER_OF(link, nw_served_window_t, link);
        if (may_share_memory(window, other)) {
            nw_win_note_alias(window->inner);
            nw_win_note_alias(other->inner);
        }
    }
    nw_list_append(&exposed.windows, &window->link);
    nw_unguard(&exposed.mutex);
}

void nw_aliases_remove(nw_served_window_t *window)
{
    nw_guard(&exposed.mutex);
    nw_list_remove(&window->link);
    nw_unguard(&exposed.mutex);
}
