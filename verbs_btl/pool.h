/* A slot for each posted work request, and the registered buffers of those that carry packets.
 * Every completion queue has room for all of them. */
#ifndef NW_VERBS_BTL_POOL_H
#define NW_VERBS_BTL_POOL_H

#include "base/compiler.h"
#include "btl/rdma.h"
#include "verbs_btl/rail.h"
#include "verbs_btl/wire.h"

typedef enum nw_verbs_work_kind {
    NW_WORK_RECEIVE,
    NW_WORK_DATAGRAM,
    NW_WORK_FRAME,
    NW_WORK_COPY,
    NW_WORK_PROBE,
    NW_WORK_KINDS,
} nw_verbs_work_kind_t;

typedef struct nw_verbs_slot {
    nw_list_t link; /* among the free, or the records that a peer holds */
    nw_verbs_work_kind_t use;
    char *bytes; /* NULL for copies and probes */
    struct nw_verbs_peer *peer;
    nw_rdma_copy_t *copy;
    const nw_verbs_record_t *record; /* that has been received */
    size_t payload_size;
} nw_verbs_slot_t;

typedef struct nw_verbs_slots {
    nw_list_t free;
    size_t free_count;
    size_t count;
} nw_verbs_slots_t;

typedef struct nw_pool {
    size_t receive_count;
    nw_verbs_slots_t buffered;
    nw_verbs_slots_t bare;
    nw_verbs_slot_t *slots;
    char *memory;
    size_t size;
    struct ibv_mr *region;
    struct ibv_srq *receives;
    nw_rail_t *rail;
} nw_pool_t;

/* The most slots that these ports' queues can take. */
size_t nw_pool_capacity(const nw_port_t *ports, size_t count);

/* Takes fewer where little memory may be locked. Closing is due in any case. */
nw_result_t nw_pool_open(nw_pool_t *pool, nw_rail_t *rail, size_t capacity);
void nw_pool_close(nw_pool_t *pool);

void nw_pool_post_receive(nw_pool_t *pool, nw_verbs_slot_t *slot);

/* There must be a free one. */
static inline nw_verbs_slot_t *
nw_verbs_slots_take(nw_verbs_slots_t *slots, nw_verbs_work_kind_t use, struct nw_verbs_peer *peer)
{
    nw_verbs_slot_t *slot = NW_CONTAINER_OF(slots->free.previous, nw_verbs_slot_t, link);
    nw_list_unlink(&slot->link);
    slots->free_count--;
    slot->use = use;
    slot->peer = peer;
    return slot;
}

static inline void nw_pool_give_back(nw_pool_t *pool, nw_verbs_slot_t *slot)
{
    nw_verbs_slots_t *slots = slot->bytes ? &pool->buffered : &pool->bare;
    nw_list_append(&slots->free, &slot->link);
    slots->free_count++;
}

#endif
