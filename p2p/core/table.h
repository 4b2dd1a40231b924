/* A hash table of first-in, first-out queues, one for each key. Entries are the caller's, so no
 * call can fail, and each takes constant time however long the queues are. */
#ifndef NW_P2P_CORE_TABLE_H
#define NW_P2P_CORE_TABLE_H

#include "base/compiler.h"
#include "base/list.h"
#include "p2p/core/envelope.h"

/* Only the oldest entry of each key is in a bucket's chain. */
typedef struct nw_table_entry {
    nw_envelope_t key;
    struct nw_table_entry *next_key;
    struct nw_table_entry **pointer_to_it; /* NULL unless it is the oldest */
    nw_list_t same_key;
} nw_table_entry_t;

enum {
    NW_TABLE_FIRST_BITS = 8
};

typedef struct nw_table {
    nw_table_entry_t **buckets;
    unsigned shift;
    size_t keys;
    size_t most_keys;
    nw_table_entry_t *first_buckets[1 << NW_TABLE_FIRST_BITS];
} nw_table_t;

typedef void nw_table_visit_fn(nw_table_entry_t *entry, void *context);

void nw_table_init(nw_table_t *table);
void nw_table_destroy(nw_table_t *table);
void nw_table_grow(nw_table_t *table);

/* `visit` must not change the table. */
void nw_table_visit(const nw_table_t *table, nw_table_visit_fn *visit, void *context);

NW_INLINE nw_table_entry_t **nw_table_bucket(const nw_table_t *table, nw_envelope_t key)
{
    const uint64_t golden_ratio = UINT64_C(0x9e3779b97f4a7c15);
    const uint64_t mixed =
        ((uint64_t)(uint32_t)key.source << 32 | (uint32_t)key.tag) + (key.context << 20);
    return &table->buckets[mixed * golden_ratio >> table->shift];
}

/* Where the oldest entry with this key hangs, or the end of its chain. */
NW_INLINE nw_table_entry_t **nw_table_place(const nw_table_t *table, nw_envelope_t key)
{
    nw_table_entry_t **place = nw_table_bucket(table, key);
    while (*place && ((*place)->key.tag != key.tag || (*place)->key.source != key.source ||
                      (*place)->key.context != key.context))
        place = &(*place)->next_key;
    return place;
}

NW_INLINE nw_table_entry_t *nw_table_oldest(const nw_table_t *table, nw_envelope_t key)
{
    return *nw_table_place(table, key);
}

NW_INLINE void nw_table_link(nw_table_entry_t **place, nw_table_entry_t *entry,
                             nw_table_entry_t *next_key)
{
    *place = entry;
    entry->pointer_to_it = place;
    entry->next_key = next_key;
    if (next_key)
        next_key->pointer_to_it = &entry->next_key;
}

NW_INLINE void nw_table_append(nw_table_t *table, nw_table_entry_t *entry, nw_envelope_t key)
{
    nw_table_entry_t **place = nw_table_place(table, key);
    entry->key = key;
    if (*place) {
        entry->pointer_to_it = NULL;
        nw_list_append(&(*place)->same_key, &entry->same_key);
        return;
    }
    nw_list_init(&entry->same_key);
    nw_table_link(place, entry, NULL);
    if (NW_UNLIKELY(++table->keys > table->most_keys))
        nw_table_grow(table);
}

NW_INLINE void nw_table_remove(nw_table_t *table, nw_table_entry_t *entry)
{
    nw_table_entry_t **place = entry->pointer_to_it;
    if (nw_list_is_empty(&entry->same_key)) {
        *place = entry->next_key;
        if (entry->next_key)
            entry->next_key->pointer_to_it = place;
        table->keys--;
        return;
    }
    if (place)
        nw_table_link(place, NW_CONTAINER_OF(entry->same_key.next, nw_table_entry_t, same_key),
                      entry->next_key);
    nw_list_remove(&entry->same_key);
}

#endif
