#include "fifo/mpsc.h"

#include "base/error.h"

static nw_mpsc_node_t *node_at(nw_mpsc_t *queue, int32_t link)
{
    return (nw_mpsc_node_t *)(void *)((char *)queue + (ptrdiff_t)link * NW_FIFO_ALIGNMENT);
}

size_t nw_mpsc_size(void)
{
    return sizeof(nw_mpsc_t);
}

nw_result_t nw_mpsc_init(nw_mpsc_t *queue)
{
    if (!queue || (uintptr_t)queue % NW_FIFO_ALIGNMENT != 0)
        return NW_FAIL(NW_ERR_ARGUMENT, "a queue needs memory aligned to %d bytes, not %p",
                       NW_FIFO_ALIGNMENT, (void *)queue);
    atomic_store_explicit(&queue->newest, 0, memory_order_relaxed);
    queue->oldest = 0;
    return NW_OK;
}

void nw_mpsc_push(nw_mpsc_t *queue, void *node)
{
    const int32_t link = (int32_t)(((char *)node - (char *)queue) / NW_FIFO_ALIGNMENT);
    /* The CAS expects an empty queue, which saves a load and so a second miss. */
    int32_t newest = 0;
    do
        atomic_store_explicit(&node_at(queue, link)->link, newest, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&queue->newest, &newest, link,
                                                  memory_order_release, memory_order_relaxed));
}

/* Returns the oldest node of a stack that is not empty. */
NW_OUT_OF_LINE static int32_t take_and_reverse(nw_mpsc_t *queue)
{
    /* Pairs with every push since the last take, as each continues the release of the one before:
     * their nodes are complete. */
    int32_t link = atomic_exchange_explicit(&queue->newest, 0, memory_order_acquire);
    int32_t newer = 0;
    while (link != 0) {
        nw_mpsc_node_t *node = node_at(queue, link);
        const int32_t older = atomic_load_explicit(&node->link, memory_order_relaxed);
        if (older != newer)
            atomic_store_explicit(&node->link, newer, memory_order_relaxed);
        newer = link;
        link = older;
    }
    return newer;
}

void *nw_mpsc_peek(nw_mpsc_t *queue)
{
    if (queue->oldest == 0) {
        if (atomic_load_explicit(&queue->newest, memory_order_relaxed) == 0)
            return NULL;
        queue->oldest = take_and_reverse(queue);
    }
    return node_at(queue, queue->oldest);
}

void nw_mpsc_release(nw_mpsc_t *queue)
{
    queue->oldest =
        atomic_load_explicit(&node_at(queue, queue->oldest)->link, memory_order_relaxed);
}
