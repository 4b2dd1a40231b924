#include "preload/context.h"

#include "preload/host.h"

#include <stdlib.h>

enum {
    NONE = -1
};

typedef struct lease {
    int members; /* that have not given it back */
    int next_free;
} lease_t;

nw_comm_t *nw_control;

/* Rank r's lease i is batch i * ranks + r. */
static struct {
    pthread_mutex_t mutex;
    lease_t *leases;
    int count;
    int capacity;
    int first_free;
} pool = {.mutex = PTHREAD_MUTEX_INITIALIZER, .first_free = NONE};

static int batch_of(uint32_t context)
{
    return (int)((context - NW_FIRST_LEASED_CONTEXT) / NW_CONTEXTS_IN_A_BATCH);
}

nw_result_t nw_contexts_open(const int *all_ranks)
{
    return nw_comm_create(NW_CONTEXT_OF_CONTROL, all_ranks, nw_size(nw_world()),
                          nw_rank(nw_world()), &nw_control);
}

void nw_contexts_close(void)
{
    nw_control = NULL;
    free(pool.leases);
}

static void take_back(uint32_t context)
{
    const int index = batch_of(context) / nw_size(nw_control);
    nw_guard(&pool.mutex);
    if (--pool.leases[index].members == 0) {
        pool.leases[index].next_free = pool.first_free;
        pool.first_free = index;
    }
    nw_unguard(&pool.mutex);
}

static bool collect_one(void)
{
    nw_message_t *message = NULL;
    uint32_t context = 0;
    if (nw_improbe(nw_control, NW_ANY_SOURCE, NW_CONTEXT_OF_CONTROL, &message, NULL) != NW_OK ||
        !message || nw_mrecv(message, &context, sizeof context, NULL) != NW_OK)
        return false;
    take_back(context);
    return true;
}

static bool has_free_lease(void)
{
    nw_guard(&pool.mutex);
    const bool has_one = pool.first_free != NONE;
    nw_unguard(&pool.mutex);
    return has_one;
}

static int take_index(void)
{
    const int index = pool.first_free;
    if (index != NONE) {
        pool.first_free = pool.leases[index].next_free;
        return index;
    }
    if (pool.count == batch_of(NW_CONTEXT_MAX) / nw_size(nw_control))
        return NONE;
    if (pool.count == pool.capacity) {
        const int capacity = 2 * pool.capacity + 1;
        lease_t *const leases = realloc(pool.leases, (size_t)capacity * sizeof *leases);
        if (!leases)
            return NONE;
        pool.leases = leases;
        pool.capacity = capacity;
    }
    return pool.count++;
}

uint32_t nw_context_lease(int member_count)
{
    while (!has_free_lease() && collect_one())
        ;
    nw_guard(&pool.mutex);
    const int index = take_index();
    if (index != NONE)
        pool.leases[index].members = member_count;
    nw_unguard(&pool.mutex);
    const int batch = index * nw_size(nw_control) + nw_rank(nw_control);
    return index == NONE ? 0 : (uint32_t)(NW_FIRST_LEASED_CONTEXT + batch * NW_CONTEXTS_IN_A_BATCH);
}

static void pack_number(void *number, size_t offset, void *packed, size_t size)
{
    const uint32_t context = (uint32_t)(uintptr_t)number;
    __builtin_memcpy(packed, (const char *)&context + offset, size);
}

/* The number rides in the layout itself, so nothing has to outlast this call. */
void nw_context_tell(int rank, uint32_t subject, uint32_t context)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    void *const number = (void *)(uintptr_t)context;
    const nw_layout_t layout = nw_layout_custom(number, sizeof context, pack_number, NULL);
    nw_request_t *request = NULL;
    nw_isend_layout(nw_control, rank, (int)subject, &layout, 0, &request);
    nw_request_free(request);
}

void nw_context_give_back(uint32_t context)
{
    if (!nw_control || context < NW_FIRST_LEASED_CONTEXT)
        return;
    const int owner = batch_of(context) % nw_size(nw_control);
    if (owner == nw_rank(nw_control))
        take_back(context);
    else
        nw_context_tell(owner, NW_CONTEXT_OF_CONTROL, context);
}

nw_context_batch_t *nw_context_batch_new(uint32_t first)
{
    nw_context_batch_t *const batch = first ? malloc(sizeof *batch) : NULL;
    if (batch)
        *batch = (nw_context_batch_t){.first = first, .holders = 1};
    else
        nw_context_give_back(first);
    return batch;
}

void nw_context_batch_release(nw_context_batch_t *batch)
{
    if (!batch || nw_add(&batch->holders, -1) > 0)
        return;
    nw_context_give_back(batch->first);
    free(batch);
}
