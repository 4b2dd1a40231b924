#include "preload/handles.h"

#include <stdlib.h>

enum {
    FIRST_CAPACITY = 128
};

static bool make_room(nw_handle_map_t *map)
{
    if (2 * (map->count + 1) <= map->capacity)
        return true;
    const size_t old_capacity = map->capacity;
    const size_t capacity = nw_max_size(2 * old_capacity, FIRST_CAPACITY);
    nw_handle_entry_t *const old = map->entries;
    nw_handle_entry_t *const entries = calloc(capacity, sizeof *entries);
    if (!entries)
        return false;
    map->entries = entries;
    map->capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].record)
            *nw_handle_entry(map, old[i].handle) = old[i];
    free(old);
    return true;
}

void *nw_handle_add(nw_handle_map_t *map, nw_handle_t handle, void *record)
{
    nw_guard(&map->mutex);
    nw_handle_entry_t *const entry = make_room(map) ? nw_handle_entry(map, handle) : NULL;
    if (entry && !entry->record) {
        *entry = (nw_handle_entry_t){handle, record};
        map->count++;
    }
    void *const found = entry ? entry->record : NULL;
    nw_unguard(&map->mutex);
    return found;
}

/* The entries after it may have been pushed past it, so each is filed again. */
void nw_handle_remove(nw_handle_map_t *map, nw_handle_t handle)
{
    nw_guard(&map->mutex);
    size_t i = (size_t)(nw_handle_entry(map, handle) - map->entries);
    map->count -= map->entries[i].record != NULL;
    map->entries[i].record = NULL;
    while (map->entries[i = (i + 1) & (map->capacity - 1)].record) {
        const nw_handle_entry_t moved = map->entries[i];
        map->entries[i].record = NULL;
        *nw_handle_entry(map, moved.handle) = moved;
    }
    nw_unguard(&map->mutex);
}
