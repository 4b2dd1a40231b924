/* What a communicator's collectives have in common on this rank. Making it takes no message. Needs
 * the engine's lock, unless it says otherwise.
 *
 * The first failure ends the group for good, and with it every call that is waiting. */
#ifndef NW_COLL_GROUP_H
#define NW_COLL_GROUP_H

#include "coll/algorithms/call.h"
#include "coll/algorithms/hierarchy.h"
#include "coll/state.h"
#include "p2p/core/request.h"
#include "p2p/matching/comm.h"

/* Tells a blocking call in which all hear from all from any other. See coll/watchdog.h. */
typedef struct nw_signature {
    uint64_t number; /* among such calls on the communicator, from 1 */
    uint64_t kind;
    uint64_t size;
} nw_signature_t;

typedef struct nw_group {
    nw_comm_t *comm;
    struct nw_slots *slots; /* these two belong to the thread that is in a blocking call */
    uint64_t synchronizing_calls;
    _Atomic(nw_result_t) failure;
    nw_hierarchy_t *by_location;
    nw_hierarchy_t *by_rank; /* NULL until an operation that does not commute needs it */
    _Atomic(size_t) running; /* operations */
    uint32_t nonblocking_calls[NW_COLL_KINDS];
    uint32_t persistent_calls;
    nw_signature_t signatures[2]; /* the last two that may have waited, by their numbers */
    uint64_t last_tick;           /* in which the watchdog looked at it */
    char cause[NW_CAUSE_MAX];
} nw_group_t;

/* A call that is waiting for a member. */
typedef struct nw_group_wait {
    nw_list_t link;
    nw_group_t *group;
    nw_peer_t *peer;
    nw_request_t *request; /* NULL if it watches memory */
    const nw_signature_t *signature;
    unsigned ticks;
} nw_group_wait_t;

/* Takes the lock. Returns NULL, and sets `result`, if the communicator can have none. */
nw_group_t *nw_group_create(nw_comm_t *comm, nw_result_t *result);
void nw_group_destroy(nw_group_t *group);

/* NULL stands for NW_ERR_NO_MEMORY. */
const nw_hierarchy_t *nw_group_by_rank(nw_group_t *group);

/* Does nothing after the first failure. NW_ERR_PEER_GONE gets its text here, and any other result
 * must have set one. */
NW_COLD void nw_group_fail(nw_group_t *group, nw_result_t result);

/* Words the error, which is NW_ERR_TRUNCATED. */
NW_COLD nw_result_t nw_refuse_other_call(const nw_peer_t *peer);

/* Needs no lock. */
NW_INLINE bool nw_group_has_failed(const nw_group_t *group)
{
    return NW_UNLIKELY(atomic_load_explicit(&group->failure, memory_order_acquire) != NW_OK);
}

/* For a count that only the lock's holder changes. */
NW_INLINE void nw_count_by(_Atomic(size_t) *count, int change)
{
    atomic_store_explicit(count, atomic_load_explicit(count, memory_order_relaxed) + (size_t)change,
                          memory_order_release);
}

NW_INLINE void nw_group_begin_wait(nw_group_wait_t *wait)
{
    wait->ticks = 0;
    if (wait->signature)
        wait->group->signatures[wait->signature->number % 2] = *wait->signature;
    nw_list_append(&nw_coll()->waits, &wait->link);
    nw_count_by(&nw_coll()->wait_count, 1);
}

NW_INLINE void nw_group_end_wait(nw_group_wait_t *wait)
{
    nw_list_unlink(&wait->link);
    nw_count_by(&nw_coll()->wait_count, -1);
}

#endif
