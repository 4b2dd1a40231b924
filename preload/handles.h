/* A hash table from the host's handles to our records, with linear probing. */
#ifndef NW_PRELOAD_HANDLES_H
#define NW_PRELOAD_HANDLES_H

#include "preload/host.h"

typedef struct nw_handle_entry {
    nw_handle_t handle;
    void *record; /* NULL in a free entry */
} nw_handle_entry_t;

/* Starts as zeros. It is never over half full. */
typedef struct nw_handle_map {
    nw_handle_entry_t *entries;
    size_t capacity; /* a power of two */
    size_t count;
    pthread_mutex_t mutex;
} nw_handle_map_t;

/* Its upper bits are the best. */
NW_INLINE uint64_t nw_handle_hash(nw_handle_t handle)
{
    return (uint64_t)handle * UINT64_C(0x9e3779b97f4a7c15);
}

NW_INLINE size_t nw_handle_home(const nw_handle_map_t *map, nw_handle_t handle)
{
    return (nw_handle_hash(handle) >> 32) & (map->capacity - 1);
}

/* The handle's entry, or the free one that it would get. */
NW_INLINE nw_handle_entry_t *nw_handle_entry(const nw_handle_map_t *map, nw_handle_t handle)
{
    size_t i = nw_handle_home(map, handle);
    while (map->entries[i].handle != handle && map->entries[i].record)
        i = (i + 1) & (map->capacity - 1);
    return &map->entries[i];
}

/* Takes no lock, so it is for a map that no longer changes. */
NW_INLINE void *nw_handle_peek(const nw_handle_map_t *map, nw_handle_t handle)
{
    return map->count > 0 ? nw_handle_entry(map, handle)->record : NULL;
}

NW_INLINE void *nw_handle_find(nw_handle_map_t *map, nw_handle_t handle)
{
    nw_guard(&map->mutex);
    void *const record = nw_handle_peek(map, handle);
    nw_unguard(&map->mutex);
    return record;
}

/* Returns the handle's record, which is another if it had one, or NULL for lack of memory. */
void *nw_handle_add(nw_handle_map_t *map, nw_handle_t handle, void *record);

/* The handle may have been removed before. */
void nw_handle_remove(nw_handle_map_t *map, nw_handle_t handle);

#endif
