#include "p2p/core/table.h"

#include <stdlib.h>

static size_t bucket_count(const nw_table_t *table)
{
    return (size_t)1 << (64 - table->shift);
}

void nw_table_init(nw_table_t *table)
{
    *table = (nw_table_t){.buckets = table->first_buckets, .shift = 64 - NW_TABLE_FIRST_BITS};
    table->most_keys = bucket_count(table) / 2;
}

static void free_buckets(const nw_table_t *table, nw_table_entry_t **buckets)
{
    if (buckets != table->first_buckets)
        free(buckets);
}

void nw_table_destroy(nw_table_t *table)
{
    free_buckets(table, table->buckets);
}

/* Without memory the chains just get longer. */
NW_OUT_OF_LINE void nw_table_grow(nw_table_t *table)
{
    const size_t old_count = bucket_count(table);
    nw_table_entry_t **old = table->buckets;
    nw_table_entry_t **buckets = calloc(2 * old_count, sizeof(nw_table_entry_t *));
    table->most_keys *= 2;
    if (!buckets)
        return;
    table->buckets = buckets;
    table->shift--;
    for (size_t i = 0; i < old_count; i++) {
        for (nw_table_entry_t *entry = old[i], *next = NULL; entry; entry = next) {
            next = entry->next_key;
            nw_table_entry_t **bucket = nw_table_bucket(table, entry->key);
            nw_table_link(bucket, entry, *bucket);
        }
    }
    free_buckets(table, old);
}

void nw_table_visit(const nw_table_t *table, nw_table_visit_fn *visit, void *context)
{
    for (size_t i = 0; i < bucket_count(table); i++) {
        for (nw_table_entry_t *oldest = table->buckets[i]; oldest; oldest = oldest->next_key) {
            visit(oldest, context);
            NW_LIST_FOR_EACH(link, &oldest->same_key)
                visit(NW_CONTAINER_OF(link, nw_table_entry_t, same_key), context);
        }
    }
}
