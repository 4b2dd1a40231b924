#include "verbs_btl/pool.h"

#include "base/error.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>

enum {
    /* Half of the slots receive, a quarter send, and a quarter have no buffer. */
    MOST_SLOTS = 1024,
    FEWEST_SLOTS = 32,
    BUFFER_SIZE = NW_VERBS_PAYLOAD_MAX + NW_CACHE_LINE,
    /* The rest of what may be locked is left for messages and queues. */
    SHARE_OF_LOCKABLE = 4,
};

size_t nw_pool_capacity(const nw_port_t *ports, size_t count)
{
    size_t capacity = nw_min_size(MOST_SLOTS, 2 * (size_t)ports->limits.max_srq_wr);
    for (size_t i = 0; i < count; i++) {
        capacity = nw_min_size(capacity, (size_t)ports[i].limits.max_cqe);
        capacity = nw_min_size(capacity, 2 * (size_t)ports[i].limits.max_qp_wr);
    }
    return capacity;
}

static size_t size_for(size_t capacity)
{
    return (capacity / 2 + capacity / 4) * BUFFER_SIZE;
}

/* A forked child gets none of it, so that the parent's pages are never replaced by copies. */
static bool register_buffers(nw_pool_t *pool, size_t capacity)
{
    const size_t size = size_for(capacity);
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return false;
    madvise(memory, size, MADV_DONTFORK);
    pool->region = nw_ibv.reg_mr(pool->rail->domain, memory, size, IBV_ACCESS_LOCAL_WRITE);
    if (!pool->region) {
        munmap(memory, size);
        return false;
    }
    pool->memory = memory;
    pool->size = size;
    pool->receive_count = capacity / 2;
    pool->buffered.count = pool->bare.count = capacity / 4;
    return true;
}

static nw_result_t register_what_fits(nw_pool_t *pool, size_t capacity)
{
    struct rlimit lockable = {0};
    getrlimit(RLIMIT_MEMLOCK, &lockable);
    while (capacity / 2 >= FEWEST_SLOTS &&
           size_for(capacity) > lockable.rlim_cur / SHARE_OF_LOCKABLE)
        capacity /= 2;
    for (; capacity >= FEWEST_SLOTS; capacity /= 2)
        if (register_buffers(pool, capacity))
            return NW_OK;
    if (lockable.rlim_cur == RLIM_INFINITY || (errno != ENOMEM && errno != EPERM))
        return NW_FAIL(NW_ERR_SYSTEM, "cannot register memory: %s", nw_errno_text());
    return NW_FAIL(NW_ERR_NO_MEMORY,
                   "it needs %zu KiB of lockable memory, and the limit is %zu KiB; raise it with "
                   "ulimit -l unlimited, or docker run --ulimit memlock=-1",
                   size_for(FEWEST_SLOTS) >> 10, (size_t)lockable.rlim_cur >> 10);
}

nw_result_t nw_pool_open(nw_pool_t *pool, nw_rail_t *rail, size_t capacity)
{
    *pool = (nw_pool_t){.buffered.free = NW_LIST_INIT(pool->buffered.free),
                        .bare.free = NW_LIST_INIT(pool->bare.free),
                        .rail = rail};
    const nw_result_t result = register_what_fits(pool, capacity);
    if (result != NW_OK)
        return result;
    const size_t buffers = pool->receive_count + pool->buffered.count;
    struct ibv_srq_init_attr wanted = {
        .attr = {.max_wr = (uint32_t)pool->receive_count, .max_sge = 1}};
    pool->receives = nw_ibv.create_srq(rail->domain, &wanted);
    pool->slots = pool->receives ? calloc(buffers + pool->bare.count, sizeof *pool->slots) : NULL;
    if (!pool->slots)
        return NW_FAIL(NW_ERR_SYSTEM, "cannot make a receive queue: %s", nw_errno_text());
    for (size_t i = 0; i < buffers + pool->bare.count; i++) {
        pool->slots[i].bytes = i < buffers ? pool->memory + i * BUFFER_SIZE : NULL;
        if (i < pool->receive_count)
            nw_pool_post_receive(pool, &pool->slots[i]);
        else
            nw_pool_give_back(pool, &pool->slots[i]);
    }
    return NW_OK;
}

void nw_pool_close(nw_pool_t *pool)
{
    if (pool->receives)
        nw_ibv.destroy_srq(pool->receives);
    if (pool->region) {
        nw_ibv.dereg_mr(pool->region);
        munmap(pool->memory, pool->size);
    }
    free(pool->slots);
}

/* The queue has room for every receive slot, so only a device that has failed refuses. */
void nw_pool_post_receive(nw_pool_t *pool, nw_verbs_slot_t *slot)
{
    struct ibv_sge buffer = {(uintptr_t)slot->bytes, BUFFER_SIZE, pool->region->lkey};
    struct ibv_recv_wr work = {.wr_id = (uintptr_t)slot, .sg_list = &buffer, .num_sge = 1};
    struct ibv_recv_wr *refused = NULL;
    pool->rail->posted += ibv_post_srq_recv(pool->receives, &work, &refused) == 0;
}
