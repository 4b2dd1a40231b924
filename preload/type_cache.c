#include "preload/type_cache.h"

#include <stdlib.h>

enum {
    CAPACITY = 16,       /* a halo in three dimensions has 12 */
    MOST_NUMBERS = 4096, /* bounds the cache at a few MiB */
};

static struct {
    pthread_mutex_t mutex;
    nw_type_record_t *records[CAPACITY];
    size_t count;
    size_t evictions;
} cache = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static nw_type_record_t *take_match(const nw_mpi_contents_t *contents)
{
    nw_type_record_t *match = NULL;
    nw_guard(&cache.mutex);
    for (size_t i = cache.count; i-- > 0 && !match;) {
        if (nw_mpi_contents_match(contents, &cache.records[i]->contents)) {
            match = cache.records[i];
            cache.records[i] = cache.records[--cache.count];
        }
    }
    nw_unguard(&cache.mutex);
    return match;
}

/* Takes over the contents' numbers if the record may be used again. */
NW_OUT_OF_LINE static nw_type_record_t *compile(MPI_Datatype handle, const nw_mpi_queries_t *host,
                                                nw_mpi_contents_t *contents)
{
    nw_mpi_type_t *const type = nw_mpi_contents_compile(handle, host, contents);
    nw_type_record_t *const record = type ? malloc(sizeof *record) : NULL;
    if (!record) {
        nw_mpi_type_free(type);
        return NULL;
    }
    if (!contents->is_flat || nw_mpi_count_numbers(&contents->envelope) > MOST_NUMBERS)
        nw_mpi_contents_free(contents);
    *record = (nw_type_record_t){.type = type, .contents = *contents};
    contents->numbers = NULL;
    type->owner = record;
    return record;
}

nw_type_record_t *nw_type_cache_take(MPI_Datatype handle)
{
    const nw_mpi_queries_t host = {
        nw_pmpi.Type_get_envelope,      nw_pmpi.Type_get_contents, nw_pmpi.Type_get_envelope_c,
        nw_pmpi.Type_get_contents_c,    nw_pmpi.Type_size_x,       nw_pmpi.Type_get_extent_x,
        nw_pmpi.Type_get_true_extent_x, nw_pmpi.Type_free,
    };
    nw_mpi_contents_t contents;
    if (!nw_mpi_contents_read(handle, &host, &contents))
        return NULL;
    nw_type_record_t *record = contents.numbers ? take_match(&contents) : NULL;
    if (!record)
        record = compile(handle, &host, &contents);
    nw_mpi_contents_free(&contents);
    if (record) {
        atomic_init(&record->handle, handle);
        atomic_init(&record->holders, 1);
    }
    return record;
}

/* Returns the record that has had to make room, if any. */
static nw_type_record_t *keep(nw_type_record_t *record)
{
    nw_guard(&cache.mutex);
    const bool is_full = cache.count == CAPACITY;
    const size_t place = is_full ? cache.evictions++ % CAPACITY : cache.count++;
    nw_type_record_t *const evicted = is_full ? cache.records[place] : NULL;
    cache.records[place] = record;
    nw_unguard(&cache.mutex);
    return evicted;
}

void nw_type_cache_put(nw_type_record_t *record)
{
    nw_type_record_t *const spent = record->contents.numbers ? keep(record) : record;
    if (!spent)
        return;
    nw_mpi_contents_free(&spent->contents);
    nw_mpi_type_free(spent->type);
    free(spent);
}
