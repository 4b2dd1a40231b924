#include "tcp_btl/uring.h"

#include "tcp_btl/descriptors.h"

#include <errno.h>
#include <liburing.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    ENTRIES = 64,
    BUFFERS = 32,
    BUFFER_SIZE = 64 << 10,
    GROUP = 0,
    LARGEST_PAGE = 64 << 10,
};

/* Mapped by itself, since the kernel wants the list on a page boundary. */
typedef struct pool {
    union {
        struct io_uring_buf_ring list;
        char page[LARGEST_PAGE];
    };
    char buffers[BUFFERS][BUFFER_SIZE];
} pool_t;

struct nw_uring {
    struct io_uring ring;
    pthread_t owner;
    bool has_failed;
    pool_t *pool;
    nw_uring_take_fn *take;
};

static void provide(nw_uring_t *uring, unsigned index)
{
    io_uring_buf_ring_add(&uring->pool->list, uring->pool->buffers[index], BUFFER_SIZE,
                          (unsigned short)index, io_uring_buf_ring_mask(BUFFERS), 0);
    io_uring_buf_ring_advance(&uring->pool->list, 1);
}

static bool register_pool(nw_uring_t *uring)
{
    void *pool =
        mmap(NULL, sizeof(pool_t), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pool == MAP_FAILED)
        return false;
    uring->pool = pool;
    struct io_uring_buf_reg list = {
        .ring_addr = (uintptr_t)pool, .ring_entries = BUFFERS, .bgid = GROUP};
    return io_uring_register_buf_ring(&uring->ring, &list, 0) == 0;
}

/* Its requests hold the sockets, and outlive this process if a child holds the ring. */
static bool keep_from_children(struct io_uring *ring)
{
    return io_uring_ring_dontfork(ring) == 0 && nw_tcp_descriptor_list(ring->ring_fd);
}

nw_uring_t *nw_uring_open(nw_uring_take_fn *take)
{
    const unsigned flags =
        IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN | IORING_SETUP_TASKRUN_FLAG;
    nw_uring_t *uring = calloc(1, sizeof *uring);
    if (!uring || io_uring_queue_init(ENTRIES, &uring->ring, flags) != 0) {
        free(uring);
        return NULL;
    }
    uring->owner = pthread_self();
    uring->take = take;
    if (!keep_from_children(&uring->ring) || !register_pool(uring) ||
        io_uring_get_events(&uring->ring) < 0) {
        nw_uring_close(uring);
        return NULL;
    }
    for (unsigned index = 0; index < BUFFERS; index++)
        provide(uring, index);
    return uring;
}

void nw_uring_close(nw_uring_t *uring)
{
    if (!uring)
        return;
    nw_tcp_descriptor_unlist(uring->ring.ring_fd);
    io_uring_queue_exit(&uring->ring);
    if (uring->pool)
        munmap(uring->pool, sizeof(pool_t));
    free(uring);
}

bool nw_uring_is_mine(const nw_uring_t *uring)
{
    return uring && !uring->has_failed && pthread_equal(uring->owner, pthread_self());
}

bool nw_uring_receive(nw_uring_t *uring, int socket, void *context)
{
    struct io_uring_sqe *request = io_uring_get_sqe(&uring->ring);
    if (!request)
        return false;
    io_uring_prep_recv_multishot(request, socket, NULL, 0, 0);
    io_uring_sqe_set_data(request, context);
    io_uring_sqe_set_flags(request, IOSQE_BUFFER_SELECT);
    request->buf_group = GROUP;
    return true;
}

static void complete(nw_uring_t *uring, const struct io_uring_cqe *completion)
{
    const unsigned index = completion->flags >> IORING_CQE_BUFFER_SHIFT;
    const bool is_passing = completion->res == -ENOBUFS || completion->res == -ECANCELED;
    uring->take(io_uring_cqe_get_data(completion), uring->pool->buffers[index],
                is_passing ? -EAGAIN : completion->res, !(completion->flags & IORING_CQE_F_MORE));
    if (completion->flags & IORING_CQE_F_BUFFER)
        provide(uring, index);
}

/* Drains all completions, or another thread's recv would overtake their bytes. */
bool nw_uring_poll(nw_uring_t *uring)
{
    struct io_uring *ring = &uring->ring;
    if (io_uring_sq_ready(ring) == 0 && !(IO_URING_READ_ONCE(*ring->sq.kflags) & IORING_SQ_TASKRUN))
        return false;
    unsigned total = 0;
    do {
        /* Submit now: a request's descriptor may be closed before the next poll. */
        uring->has_failed = io_uring_submit_and_get_events(ring) < 0 || io_uring_sq_ready(ring) > 0;
        unsigned head = 0;
        unsigned count = 0;
        const struct io_uring_cqe *completion = NULL;
        io_uring_for_each_cqe(ring, head, completion) {
            complete(uring, completion);
            count++;
        }
        io_uring_cq_advance(ring, count);
        total += count;
    } while (io_uring_cq_has_overflow(ring) && !uring->has_failed);
    return total > 0;
}
